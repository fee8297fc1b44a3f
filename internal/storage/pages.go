package storage

import (
	"context"
	"fmt"

	"github.com/jellydator/ttlcache/v3"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// NoPage is a Keeper's error for a Page that is not there.
func NoPage(name string) error {
	return apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("pages").GroupResource(), name)
}

// PageData reads a Page as it is stored, and does not check it.
func (s *Store) PageData(ctx context.Context, at Place, name string) (string, error) {
	done, err := s.awaitRoom(ctx, name)
	if err != nil {
		return "", err
	}
	defer done()
	return s.Keeper(at).Get(ctx, at, name)
}

func (s *Store) fetch(ctx context.Context, at Place, name string) (*archive.Node, error) {
	data, err := s.PageData(ctx, at, name)
	if err != nil {
		return nil, err
	}
	return archive.Parse(archive.Blob{Name: name, Data: data})
}

func (s *Store) cached(ctx context.Context, at Place, name string) (*archive.Node, error) {
	key := types.NamespacedName{Namespace: at.Namespace, Name: name}
	if item := s.cacheOf(name).Get(key); item != nil {
		return item.Value(), passGate(ctx, name)
	}
	n, err := s.fetch(ctx, at, name)
	if err == nil {
		s.cacheOf(name).Set(key, n, ttlcache.NoTTL)
	}
	return n, err
}

type fetcher func(ctx context.Context, at Place, name string) (*archive.Node, error)

// tree is the archive of head, read through fetch.
func (s *Store) tree(head v1alpha1.Head, fetch fetcher) archive.Tree {
	load := func(ctx context.Context, name string) (*archive.Node, error) {
		n, err := fetch(ctx, PlaceOf(head), name)
		if apierrors.IsNotFound(err) {
			return nil, s.ExplainMissing(ctx, head, name)
		}
		return n, err
	}
	return archive.Tree{Root: head.GetState().Root, Load: load}
}

// ExplainMissing is the error for a Page of head that does not exist. It is Corrupt only if the entity still
// uses the Page. Otherwise the Page was deleted or moved after head was read, and the reader must start again.
func (s *Store) ExplainMissing(ctx context.Context, head v1alpha1.Head, page string) error {
	if head.GetState().Restoring {
		return fmt.Errorf("waiting for Page %s: %w", page, journal.CheckUsable(head.GetState()))
	}
	current, err := s.Head(ctx, RefOf(head))
	switch {
	case apierrors.IsNotFound(err):
		return journal.ErrSuperseded
	case err != nil:
		return err
	case current.GetDeletionTimestamp() != nil:
		resource := v1alpha1.GroupVersion.WithResource(head.EntityKind().Resource())
		return apierrors.NewNotFound(resource.GroupResource(), head.GetName())
	case current.GetUID() != head.GetUID(), PlaceOf(current) != PlaceOf(head):
		return journal.ErrSuperseded
	}
	load := func(ctx context.Context, name string) (*archive.Node, error) {
		return s.cached(ctx, PlaceOf(head), name)
	}
	used, err := archive.Tree{Root: current.GetState().Root, Load: load}.Uses(ctx, page)
	switch {
	case used, current.GetState().Root == head.GetState().Root:
		return archive.Missing(page)
	case err != nil && !apierrors.IsNotFound(err):
		return err
	}
	return journal.ErrSuperseded
}

// SavePages gives write a Writer that stores the entity's Pages in the background, and waits for them all.
func (s *Store) SavePages(ctx context.Context, at Place, write func(archive.Writer) error) error {
	// A failure stops further puts, but does not cancel those under way.
	// A cancelled put could still land, after the caller has cleaned up.
	group, failing := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	save := func(page archive.Blob) error {
		group.Go(func() error { return s.SavePage(ctx, at, page) })
		return context.Cause(failing)
	}
	err := write(archive.Writer{Subject: at.Subject, Shape: archive.DefaultShape, Large: at.Folder != "", Save: save})
	if failed := group.Wait(); failed != nil {
		return failed
	}
	return err
}

// SavePage checks a Page, stores it and caches it.
func (s *Store) SavePage(ctx context.Context, at Place, page archive.Blob) error {
	done, err := s.awaitRoom(ctx, page.Name)
	if err != nil {
		return err
	}
	defer done()
	node, err := archive.Parse(page)
	if err == nil {
		err = s.Keeper(at).Put(ctx, at, page)
	}
	if err == nil {
		s.cacheOf(page.Name).Set(types.NamespacedName{Namespace: at.Namespace, Name: page.Name}, node, ttlcache.NoTTL)
	}
	return err
}

// cacheOf keeps large Pages apart, since a few of them would push out all the others.
func (s *Store) cacheOf(page string) *pageCache {
	if naming.IsLarge(page) {
		return s.largePages
	}
	return s.pages
}
