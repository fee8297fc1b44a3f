package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// quiet is longer than the manager waits before it prunes Records.
const quiet = 600 * time.Millisecond

// etcdTotals are what etcd has taken since it started. The bytes are those of keys and values.
type etcdTotals struct{ bytes, deletes int64 }

func (b *bench) etcdTotals(ctx context.Context) (totals etcdTotals, err error) {
	if totals.bytes, err = b.plane.EtcdMetric(ctx, "etcd_debugging_mvcc_total_put_size_in_bytes"); err != nil {
		return totals, err
	}
	totals.deletes, err = b.plane.EtcdMetric(ctx, "etcd_mvcc_delete_total")
	return totals, err
}

// settle waits until the manager has done what earlier writes left for it. If there were none, it returns at once.
func (b *bench) settle(ctx context.Context) (etcdTotals, error) {
	err := wait.PollUntilContextCancel(ctx, quiet, true, func(ctx context.Context) (bool, error) {
		before := b.settled
		var err error
		b.settled, err = b.etcdTotals(ctx)
		return b.settled == before, err
	})
	return b.settled, err
}

func (b *bench) etcdBytes(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	long, err := b.longTranscript(ctx)
	if err != nil {
		return err
	}
	// Enough commits to include the rare folds that reach a leaf.
	commits, size := 2*b.rounds*b.block, " at "+commas(b.items)
	for i, kind := range writeKinds {
		if err := b.printCommitBytes(ctx, kind+size, commits, 32, large.singleWrites()[i]); err != nil {
			return err
		}
	}
	if err := b.printCommitBytes(ctx, "Append"+size, commits, 32, b.appendTo(long)); err != nil {
		return err
	}
	// Deletes in a row would share their folds, so each waits for its own.
	return b.printCommitBytes(ctx, "Lone delete"+size, b.rounds, 32, func(ctx context.Context) error {
		if err := large.delete(ctx); err != nil {
			return err
		}
		_, err := b.settle(ctx)
		return err
	})
}

// printCommitBytes counts all that a commit causes: the head, its Record, and its share of folds.
func (b *bench) printCommitBytes(ctx context.Context, kind string, commits int, most float64, write call) error {
	before, err := b.settle(ctx)
	if err != nil {
		return err
	}
	if _, err := repeat(ctx, commits, write); err != nil {
		return err
	}
	after, err := b.settle(ctx)
	if err == nil {
		kib := float64(after.bytes-before.bytes) / float64(commits) / 1024
		printLine(kind+": bytes written to etcd for each commit",
			fmt.Sprintf("mean of %d", commits), "", kib, target{unit: "KiB", most: most})
	}
	return err
}

func (b *bench) pageBytes(ctx context.Context) error {
	plain, err := b.restoreMemories(ctx, b.newRef("plain"), b.items, false)
	if err != nil {
		return err
	}
	if err := plain.updateSome(ctx, b.items/10); err != nil {
		return err
	}
	long, err := b.longTranscript(ctx)
	if err != nil {
		return err
	}
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	if _, err := b.settle(ctx); err != nil {
		return err
	}
	const measure = "Bytes in Pages at rest against the content's: items, a tenth updated"
	for _, subject := range []struct {
		measure string
		kind    v1alpha1.EntityKind
		ref     mnemo.Ref
		target  target
	}{
		{measure, v1alpha1.KindMemories, plain.Ref(), atMost(2)},
		{"The same for messages", v1alpha1.KindTranscript, long.Ref(), atMost(2)},
		{"The same for items with a receipt each", v1alpha1.KindMemories, large.Ref(), anyRatio},
	} {
		head, err := b.store.Head(ctx, storage.Ref{Kind: subject.kind, Namespace: namespace, Name: subject.ref.Name})
		if err != nil {
			return err
		}
		stored, err := b.usedPageBytes(ctx, head)
		if err != nil {
			return err
		}
		content := uint64(head.GetState().Count) * itemBytes
		ratio := float64(stored) / float64(content)
		printLine(subject.measure, humanize.IBytes(stored), humanize.IBytes(content), ratio, subject.target)
	}
	return nil
}

// usedPageBytes leaves out the Pages that only wait for their grace period to end.
func (b *bench) usedPageBytes(ctx context.Context, head v1alpha1.Head) (total uint64, _ error) {
	for name, err := range b.store.Snapshot(head).Archive().Pages(ctx) {
		if err != nil {
			return 0, err
		}
		var page v1alpha1.Page
		if err := b.objects.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &page); err != nil {
			return 0, err
		}
		total += uint64(len(page.Spec.Data))
	}
	return total, nil
}
