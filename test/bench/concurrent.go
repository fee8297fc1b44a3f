package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

const writers = 16

// A crowd is writers that create items at once. Each has a client, and a handle of that on its entity.
type crowd struct {
	clients []*mnemo.Client
	targets []*collection
	// awaitsPruning is for a comparison of two managers, which may put that work off for different times.
	awaitsPruning bool
	times         samples
	busy          time.Duration
}

// newCrowd gives each entity, or each repeat of one, a client that shares nothing with the others.
func (b *bench) newCrowd(
	ctx context.Context, config *rest.Config, entities []mnemo.Ref, options ...mnemo.Option,
) (*crowd, error) {
	c := new(crowd)
	for _, ref := range entities {
		own, hangUp, err := separateClient(config, options...)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, hangUp)
		m, err := mnemo.OpenMemories[facts](ctx, own, ref)
		if err != nil {
			return nil, err
		}
		c.clients, c.targets = append(c.clients, own), append(c.targets, &collection{Memories: m, text: b.text})
	}
	return c, nil
}

// create has every writer create some items. It returns once the last commit of each entity has its Record,
// so that a backlog does not pass for speed.
func (c *crowd) create(ctx context.Context, each int) error {
	began, times := time.Now(), make([]samples, len(c.targets))
	group, racing := errgroup.WithContext(ctx)
	for i, target := range c.targets {
		group.Go(func() (err error) {
			times[i], err = repeat(racing, each, target.create)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, target := range slices.CompactFunc(slices.Clone(c.targets), sameEntity) {
		basis, err := target.Basis(ctx)
		if err != nil {
			return err
		}
		err = retry(ctx, 10*time.Millisecond, func(ctx context.Context) error {
			return c.checkUpkeep(ctx, target, basis.Sequence)
		})
		if err != nil {
			return err
		}
	}
	c.times, c.busy = append(c.times, slices.Concat(times...)...), c.busy+time.Since(began)
	return nil
}

// checkUpkeep fails while the commit that reached a sequence lacks its Record, or if need be has not pruned one.
func (c *crowd) checkUpkeep(ctx context.Context, target *collection, sequence int64) error {
	records := c.clients[0].Records(namespace)
	if _, err := records.Get(ctx, target.RecordName(sequence)); err != nil || !c.awaitsPruning {
		return err
	}
	_, err := records.Get(ctx, target.RecordName(sequence-historyLimit))
	if errors.Is(err, mnemo.ErrTargetNotFound) {
		return nil
	}
	return cmp.Or(err, errors.New("the oldest Record is not pruned"))
}

func sameEntity(a, b *collection) bool { return a.Ref() == b.Ref() }

func (c *crowd) rate() float64 { return float64(len(c.times)) / c.busy.Seconds() }

func (c *crowd) String() string { return perSecond(c.rate()) + ", " + c.times.String() }

func (b *bench) sharedWriters(ctx context.Context) error {
	return b.contend(ctx, "16 writers in one process", b.block, atLeast(0.6), func(target *collection) (*crowd, error) {
		return &crowd{clients: []*mnemo.Client{b.client}, targets: slices.Repeat([]*collection{target}, writers)}, nil
	})
}

func (b *bench) independentWriters(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	independent := func(options ...mnemo.Option) func(*collection) (*crowd, error) {
		return func(target *collection) (*crowd, error) {
			return b.newCrowd(ctx, b.plane.Config(), slices.Repeat([]mnemo.Ref{target.Ref()}, writers), options...)
		}
	}
	const measure = "16 independent clients"
	err := b.contend(ctx, measure+" through the data API", b.block, atLeast(0.5), independent(mnemo.WithDataAPI()))
	if err != nil {
		return err
	}
	return b.contend(ctx, measure+" by PATCH", max(b.block/4, 1), atLeast(0.1), independent())
}

// contend has a crowd create items in one entity, and compares the rate with that of one bare writer.
func (b *bench) contend(
	ctx context.Context, measure string, each int, t target, gather func(*collection) (*crowd, error),
) error {
	small, err := b.smallMemories(ctx)
	if err != nil {
		return err
	}
	c, err := gather(small)
	var bare samples
	for i := 0; i < b.rounds && err == nil; i++ {
		if bare, err = b.moreBare(ctx, bare); err == nil {
			err = c.create(ctx, each)
		}
	}
	if err != nil {
		return err
	}
	snapshot, err := small.Snapshot(ctx)
	if err != nil {
		return err
	}
	if stored := len(snapshot.Items) - smallItems; stored != len(c.times) {
		return fmt.Errorf("%d creates were acknowledged and %d stored", len(c.times), stored)
	}
	printLine(measure+", one entity, none lost: writes a second against bare's",
		c.String(), perSecond(bare.rate())+", "+bare.String(), c.rate()/bare.rate(), t)
	return nil
}

// moreBare adds a turn of the baseline, on a quiet cluster.
func (b *bench) moreBare(ctx context.Context, earlier samples) (samples, error) {
	if _, err := b.settle(ctx); err != nil {
		return nil, err
	}
	taken, err := repeat(ctx, 2*b.block, b.barePatch)
	return append(earlier, taken...), err
}

// spreadWriters has each client write to an entity of its own, here and in the release, in turns.
func (b *bench) spreadWriters(ctx context.Context) error {
	const measure = "16 clients on 16 entities"
	if !hasRelease(ctx) {
		printUnmeasured(measure, "this is no clone that has the commit "+release)
		return nil
	}
	released, stop, err := b.startRelease(ctx)
	if err != nil {
		return err
	}
	defer stop()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	here, hereErr := b.spreadEntities(ctx, b.plane.Config())
	there, thereErr := b.spreadEntities(ctx, released)
	if err := errors.Join(hereErr, thereErr); err != nil {
		return err
	}
	viaAPI, apiErr := b.newCrowd(ctx, b.plane.Config(), here, mnemo.WithDataAPI())
	byPatch, patchErr := b.newCrowd(ctx, b.plane.Config(), here)
	baseline, baselineErr := b.newCrowd(ctx, released, there)
	if err := errors.Join(apiErr, patchErr, baselineErr); err != nil {
		return err
	}
	for range b.rounds {
		for _, c := range []*crowd{viaAPI, byPatch, baseline} {
			c.awaitsPruning = true
			if _, err := b.settle(ctx); err != nil {
				return err
			}
			if err := c.create(ctx, b.block); err != nil {
				return err
			}
		}
	}
	printLine(measure+" through the data API: writes a second against "+release,
		viaAPI.String(), baseline.String(), viaAPI.rate()/baseline.rate(), atLeast(1.5))
	printLine("The same by PATCH", byPatch.String(), baseline.String(), byPatch.rate()/baseline.rate(), anyRatio)
	return nil
}

// spreadEntities creates an entity with a full history for each writer.
func (b *bench) spreadEntities(ctx context.Context, config *rest.Config) (refs []mnemo.Ref, _ error) {
	c, err := mnemo.New(config)
	if err != nil {
		return nil, err
	}
	spec := v1alpha1.MemoriesSpec{ContentContract: &v1alpha1.ContractReference{Key: "facts", Version: 1}}
	for range writers {
		m, err := mnemo.EnsureMemories[facts](ctx, c, b.newRef("spread"), spec)
		if err != nil {
			return nil, err
		}
		target := &collection{Memories: m, text: b.text}
		if err := together(ctx, 16, min(historyLimit, b.rounds*b.block), target.create); err != nil {
			return nil, err
		}
		refs = append(refs, m.Ref())
	}
	return refs, nil
}
