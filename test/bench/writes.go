package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

const writers = 16

func (b *bench) write(ctx context.Context) error {
	small, err := b.smallMemories(ctx)
	if err != nil {
		return err
	}
	applied, err := b.appliedMemories(ctx)
	if err != nil {
		return err
	}
	// An update leaves the size as it is.
	times, err := b.interleave(ctx, small.update, applied.update, b.barePatch)
	if err == nil {
		printTimes("One write, 100 items, against bare", times[0], times[2], atMost(3.5))
		printTimes("The same once a manifest has been applied to the entity", times[1], times[2], atMost(3.5))
	}
	return err
}

// writeKinds names the calls that singleWrites returns.
var writeKinds = []string{"Create", "Scattered update", "Fixed write"}

func (c *collection) singleWrites() []call { return []call{c.create, c.update, c.fixed} }

func (b *bench) scale(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	for i, kind := range writeKinds {
		small, err := b.smallMemories(ctx)
		if err != nil {
			return err
		}
		times, err := b.interleave(ctx, large.singleWrites()[i], small.singleWrites()[i])
		if err != nil {
			return err
		}
		measure := fmt.Sprintf("%s at %s items and receipts, against 100", kind, commas(b.items))
		printTimes(measure, times[0], times[1], atMost(1.3))
	}
	long, short, err := b.transcripts(ctx)
	if err != nil {
		return err
	}
	times, err := b.interleave(ctx, b.appendTo(long), b.appendTo(short))
	if err == nil {
		printTimes(fmt.Sprintf("Append at %s messages, against 100", commas(b.items)), times[0], times[1], atMost(1.3))
	}
	return err
}

func (b *bench) transcripts(ctx context.Context) (long, short *mnemo.Transcript, err error) {
	if long, err = b.longTranscript(ctx); err == nil {
		short, err = b.restoreTranscript(ctx, smallItems)
	}
	return long, short, err
}

func (b *bench) restart(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	times := make(samples, b.rounds)
	for i := range times {
		if err := b.restartManager(ctx); err != nil {
			return err
		}
		if times[i], err = timed(ctx, large.fixed); err != nil {
			return err
		}
	}
	measure := fmt.Sprintf("First fixed write after a restart, %s receipts", commas(b.items))
	printLine(measure, times.String(), "", times.median(), target{unit: "s", most: 1})
	return nil
}

func (b *bench) sharedWriters(ctx context.Context) error {
	clients := slices.Repeat([]*mnemo.Client{b.client}, writers)
	return b.contend(ctx, "16 writers in one process", b.block, clients, atLeast(0.6))
}

func (b *bench) independentWriters(ctx context.Context) error {
	var clients []*mnemo.Client
	for range writers {
		c, hangUp, err := b.separateClient()
		if err != nil {
			return err
		}
		defer hangUp()
		clients = append(clients, c)
	}
	return b.contend(ctx, "16 independent clients", max(b.block/4, 1), clients, atLeast(0.1))
}

// contend has every client create items in one entity at once, and compares the rate with that of one bare writer.
func (b *bench) contend(ctx context.Context, measure string, each int, clients []*mnemo.Client, t target) error {
	small, err := b.smallMemories(ctx)
	if err != nil {
		return err
	}
	var times, bare samples
	var busy time.Duration
	for range b.rounds {
		if bare, err = b.moreBare(ctx, bare); err != nil {
			return err
		}
		began := time.Now()
		taken, err := createAtOnce(ctx, small, clients, each)
		if err != nil {
			return err
		}
		times, busy = append(times, taken...), busy+time.Since(began)
	}
	snapshot, err := small.Snapshot(ctx)
	if err != nil {
		return err
	}
	if stored := len(snapshot.Items) - smallItems; stored != len(times) {
		return fmt.Errorf("%d creates were acknowledged and %d stored", len(times), stored)
	}
	rate := float64(len(times)) / busy.Seconds()
	printLine(measure+", one entity, none lost: writes a second against bare's",
		perSecond(rate)+", "+times.String(), perSecond(bare.rate())+", "+bare.String(), rate/bare.rate(), t)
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

// createAtOnce has every client create items. It returns once the last commit has its Record,
// so that a backlog does not pass for speed.
func createAtOnce(ctx context.Context, target *collection, clients []*mnemo.Client, each int) (samples, error) {
	times := make([]samples, len(clients))
	group, racing := errgroup.WithContext(ctx)
	for i, c := range clients {
		group.Go(func() error {
			m, err := mnemo.OpenMemories[facts](racing, c, target.Ref())
			if err == nil {
				times[i], err = repeat(racing, each, (&collection{Memories: m, text: target.text}).create)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	basis, err := target.Basis(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Concat(times...), retry(ctx, 10*time.Millisecond, func(ctx context.Context) error {
		_, err := clients[0].Records(namespace).Get(ctx, target.RecordName(basis.Sequence))
		return err
	})
}
