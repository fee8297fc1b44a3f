package storage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Stock compares what a place holds with what the Snapshot uses. It reads no leaf.
type Stock struct {
	// Unused holds the Pages that are there and not used, and Missing names those that are used and not there.
	Unused  map[string]Listed
	Missing []string
	// Used is the number of Pages in use.
	Used int
}

// StockAt takes stock of the entity's own place, or of another.
func (s *Snapshot) StockAt(ctx context.Context, at Place) (Stock, error) {
	stored, err := s.store.Keeper(at).List(ctx, at)
	if err != nil {
		return Stock{}, err
	}
	stock := Stock{Unused: make(map[string]Listed, len(stored))}
	for _, page := range stored {
		stock.Unused[page.Name] = page
	}
	for name, err := range s.Pages(ctx) {
		if err != nil {
			return Stock{}, err
		}
		if _, exists := stock.Unused[name]; !exists {
			stock.Missing = append(stock.Missing, name)
		}
		stock.Used++
		delete(stock.Unused, name)
	}
	return stock, nil
}

// Mirror makes another place hold the Pages that the Snapshot uses, and checks each on the way.
// It goes by what is there, so it carries on after any interruption. It stops if proceed fails.
func (s *Snapshot) Mirror(ctx context.Context, to Place, proceed func() error) error {
	stock, err := s.StockAt(ctx, to)
	if err != nil {
		return err
	}
	// Earlier copies may hold text that has been erased since. A later root stays, since its move may yet commit.
	outdated := slices.DeleteFunc(slices.Collect(maps.Values(stock.Unused)), func(page Listed) bool {
		return naming.FoldNumber(page.Name) > naming.FoldNumber(s.State.Root)
	})
	if err := s.store.DeletePages(ctx, to, outdated); err != nil {
		return err
	}
	// A failure cancels no put that is under way, which could then land after the caller has cleaned up.
	return InParallel(ctx, stock.Missing, func(failing context.Context, name string) error {
		if err := cmp.Or(failing.Err(), proceed()); err != nil {
			return err
		}
		data, err := s.store.PageData(failing, PlaceOf(s.Head), name)
		if apierrors.IsNotFound(err) {
			return s.store.ExplainMissing(ctx, s.Head, name)
		}
		if err != nil {
			return err
		}
		return s.store.SavePage(ctx, to, archive.Blob{Name: name, Data: data})
	})
}

// SaveMove stores a new root in a place that has all the other Pages, and returns the request that switches to it.
func (s *Snapshot) SaveMove(ctx context.Context, to Place) (*v1alpha1.Move, error) {
	move := v1alpha1.Move{From: s.State.Root, Staged: s.State.Staged, Bucket: to.Folder}
	err := s.store.SavePages(ctx, to, func(w archive.Writer) (err error) {
		move.Root, err = w.Fold(ctx, archive.Tree{Root: s.tree.Root, Load: s.tree.Load}, nil)
		return err
	})
	return &move, err
}
