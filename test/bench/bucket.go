package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// onS3 is a row whose entities are created in the bucket, and used through the data API.
func onS3(run func(*bench, context.Context) error) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error {
		if b.s3 == nil {
			printUnmeasured("A row of the bucket", "it needs minio on the PATH, or in "+s3server.Variable)
			return nil
		}
		direct := b.client
		defer func() { b.client, b.storage = direct, v1alpha1.StorageCluster }()
		b.use(v1alpha1.StorageBucket)
		return run(b, ctx)
	}
}

func (b *bench) use(in v1alpha1.Storage) { b.client, b.storage = b.viaAPI.WithStorage(in), in }

func (b *bench) bucketWrite(ctx context.Context) error {
	inBucket, err := b.smallMemories(ctx)
	if err != nil {
		return err
	}
	b.use(v1alpha1.StorageCluster)
	inCluster, err := b.smallMemories(ctx)
	if err != nil {
		return err
	}
	times, err := b.interleave(ctx, inBucket.update, inCluster.update)
	if err == nil {
		printTimes("Bucket: a write, against the same in the cluster", times[0], times[1], atMost(1.1))
	}
	return err
}

func (b *bench) bucketScale(ctx context.Context) error {
	size := 10 * b.items
	log.Printf("restoring %s items, and as many messages", commas(size))
	huge, errHuge := b.restoreMemories(ctx, b.newRef("huge"), size, false)
	small, errSmall := b.restoreMemories(ctx, b.newRef("small"), smallItems, false)
	long, errLong := b.restoreTranscript(ctx, size)
	short, errShort := b.restoreTranscript(ctx, smallItems)
	if err := cmp.Or(errHuge, errSmall, errLong, errShort); err != nil {
		return err
	}
	type pair struct {
		what         string
		large, small call
	}
	compare := func(measure func(context.Context, ...call) ([]samples, error), pairs ...pair) error {
		for _, p := range pairs {
			times, err := measure(ctx, p.large, p.small)
			if err != nil {
				return err
			}
			measured := fmt.Sprintf("Bucket: %s at %s, against 100", p.what, commas(size))
			printTimes(measured, times[0], times[1], atMost(1.3))
		}
		return nil
	}
	// Reads come first, while all four journals are empty, so that only the archives differ in size.
	recentID := func() string { return huge.ids[size-1-b.text.pick(smallItems)] }
	err := compare(b.alternate,
		pair{"a read among the newest 100 items", b.getItem(huge, recentID), b.getItem(small, small.anyID)},
		pair{"a read of scattered items", b.getItem(huge, huge.anyID), b.getItem(small, small.anyID)},
		pair{"the last 50 messages", b.getTail(long), b.getTail(short)})
	if err != nil {
		return err
	}
	err = cmp.Or(huge.updateSome(ctx, b.items/10), b.fillHistory(ctx, huge), b.fillHistory(ctx, small))
	if err != nil {
		return err
	}
	return compare(b.interleave,
		pair{"an update of scattered items", huge.update, small.update},
		pair{"a create", huge.create, small.create},
		pair{"an append", b.appendTo(long), b.appendTo(short)})
}

// getItem and getTail ask the manager, so that they do not depend on a client's cache.
func (b *bench) getItem(c *collection, id func() string) call {
	ref := storage.Ref{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: c.Ref().Name}
	return func(ctx context.Context) error {
		return ref.InDataAPI(b.api.Get(), "items").Param("id", id()).Do(ctx).Error()
	}
}

func (b *bench) getTail(t *mnemo.Transcript) call {
	ref := storage.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: t.Ref().Name}
	return func(ctx context.Context) error {
		return ref.InDataAPI(b.api.Get(), "messages").Param("last", "50").Do(ctx).Error()
	}
}

func (b *bench) bucketEtcdBytes(ctx context.Context) error {
	t, err := b.restoreTranscript(ctx, smallItems)
	if err != nil {
		return err
	}
	err = b.printCommitBytes(ctx, "Bucket: an append of 1 KB", b.rounds*b.block, 8, b.appendSized(t, 1000))
	if err != nil {
		return err
	}
	return b.printCommitBytes(ctx, "Bucket: an append of 5 MB", b.rounds, 8, func(ctx context.Context) error {
		return cmp.Or(b.appendSized(t, 5_000_000)(ctx), b.awaitFold(ctx, t))
	})
}

// awaitFold is for a fold that takes long enough for etcd to go quiet meanwhile.
func (b *bench) awaitFold(ctx context.Context, t *mnemo.Transcript) error {
	ref := storage.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: t.Ref().Name}
	return retry(ctx, 50*time.Millisecond, func(ctx context.Context) error {
		head, err := b.store.Head(ctx, ref)
		if err == nil && journal.NeedsFold(head.GetState(), 0) {
			return errors.New("the journal is not folded")
		}
		return err
	})
}

func (b *bench) bucketBulk(ctx context.Context) error {
	return cmp.Or(b.importItems(ctx, atLeast(20)), b.restoreItems(ctx, atLeast(40)))
}
