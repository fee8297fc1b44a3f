package controller

import (
	"context"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// markVectors sets state.vectors, and leaves the archive as it is.
func (p *pass) markVectors(ctx context.Context, mark *v1alpha1.Vectors) error {
	_, err := p.Writes.Ask(ctx, p.head, v1alpha1.ManagerRequest{Vectors: &v1alpha1.VectorSwap{Vectors: mark}})
	return err
}

// storeVectors puts embeddings in the archive, by the keys of their texts in source. Complete is as for VectorsAfter.
func (p *pass) storeVectors(
	ctx context.Context, source v1alpha1.Head, made map[string]*vector.Embedding, space vector.Space, complete int64,
) error {
	before, dimensions := *source.GetState().Vectors, 0
	for _, embedding := range made {
		dimensions = embedding.Space().Dimensions
	}
	mark := upkeep.VectorsAfter(before, space, dimensions, complete)
	switch {
	case len(made) == 0 && *mark == before:
		return nil
	case len(made) == 0:
		return p.markVectors(ctx, mark)
	}
	return p.withCurrentArchive(ctx, func(ctx context.Context, now *storage.Snapshot) error {
		// An erasure that is still in the journal removes its vector when it is folded. One that was folded while
		// the embedder worked cannot, so then each text is looked up again.
		hasErased := now.State.ErasedByFold != source.GetState().ErasedByFold
		var entries []journal.Entry
		for key, embedding := range made {
			if hasErased {
				if text, _, err := now.Text(ctx, key); err != nil {
					return err
				} else if vector.DigestOf(text.Content) != embedding.Text {
					continue
				}
			}
			entries = append(entries, embedding.Entry(now.TextKey(key)))
		}
		return p.swapVectors(ctx, now, entries, nil, mark)
	})
}

func (p *pass) removeVectors(ctx context.Context) error {
	return p.withCurrentArchive(ctx, func(ctx context.Context, now *storage.Snapshot) error {
		return p.swapVectors(ctx, now, nil, []journal.Span{vector.All}, nil)
	})
}

// withCurrentArchive holds folds off while change runs. It runs that again if somebody else's fold got in first,
// since new vectors have been paid for.
func (p *pass) withCurrentArchive(ctx context.Context, change func(context.Context, *storage.Snapshot) error) error {
	p.creating.Lock()
	defer p.creating.Unlock()
	gate := p.largeFolds.Gate(p.key.Namespace)
	defer gate.Leave()
	return journal.Reread(func() error {
		head, err := p.reread(ctx, p.head)
		if err != nil {
			return err
		}
		if p.finalizing || !isLive(head) || !journal.AwaitsVectors(head.GetState()) {
			return refusal.New(v1alpha1.ReasonBasisConflict, "", "the entity no longer awaits vectors")
		}
		err = change(storage.WithGate(ctx, gate.Pass), p.Store.Snapshot(head))
		if refusal.Is(err, v1alpha1.ReasonBasisConflict) && journal.IsSemantic(head.GetSettings()) {
			return journal.ErrSuperseded
		}
		return err
	})
}

// swapVectors commits a root with more embeddings and without those in cut. The caller holds creating.
func (p *pass) swapVectors(
	ctx context.Context, from *storage.Snapshot, entries []journal.Entry, cut []journal.Span, mark *v1alpha1.Vectors,
) error {
	root, err := from.SaveVectors(ctx, entries, cut)
	if err != nil {
		return fmt.Errorf("storing the Pages of vectors: %w", err)
	}
	swap := &v1alpha1.VectorSwap{From: from.State.Root, Root: root, Vectors: mark}
	if _, err := p.Writes.Ask(ctx, from.Head, v1alpha1.ManagerRequest{Vectors: swap}); err != nil {
		return err
	}
	p.folder.folded = naming.FoldNumber(root) // A fold of the informer's older head would be refused.
	return nil
}
