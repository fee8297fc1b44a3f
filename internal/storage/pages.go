package storage

import (
	"context"
	"fmt"

	"github.com/jellydator/ttlcache/v3"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Page reads one of an entity's Pages from the API server.
func (s *Store) Page(ctx context.Context, entity Ref, name string) (*v1alpha1.Page, error) {
	direct := func() *rest.Request { return s.rest.Get().Namespace(entity.Namespace).Resource("pages").Name(name) }
	viaDataAPI := func() *rest.Request { return entity.InDataAPI(s.rest.Get(), "pages", name) }
	var page v1alpha1.Page
	err := decode(s.pageDetour.read(ctx, direct, viaDataAPI), &page)
	return &page, err
}

func (s *Store) fetch(ctx context.Context, entity Ref, name string) (*archive.Node, error) {
	page, err := s.Page(ctx, entity, name)
	if err != nil {
		return nil, err
	}
	return archive.Parse(archive.Blob{Name: name, Data: page.Spec.Data})
}

func (s *Store) cached(ctx context.Context, entity Ref, name string) (*archive.Node, error) {
	key := types.NamespacedName{Namespace: entity.Namespace, Name: name}
	if item := s.pages.Get(key); item != nil {
		return item.Value(), nil
	}
	n, err := s.fetch(ctx, entity, name)
	if err == nil {
		s.pages.Set(key, n, ttlcache.NoTTL)
	}
	return n, err
}

type fetcher func(ctx context.Context, entity Ref, name string) (*archive.Node, error)

// tree is the archive of head, read through fetch.
func (s *Store) tree(head v1alpha1.Head, fetch fetcher) archive.Tree {
	load := func(ctx context.Context, name string) (*archive.Node, error) {
		n, err := fetch(ctx, RefOf(head), name)
		if apierrors.IsNotFound(err) {
			return nil, s.ExplainMissing(ctx, head, name)
		}
		return n, err
	}
	return archive.Tree{Root: head.GetState().Root, Load: load}
}

// ExplainMissing is the error for a Page of head that does not exist. It is Corrupt only if the entity still
// uses the Page. Otherwise the Page was deleted after head was read, and the reader must start again.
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
	case current.GetUID() != head.GetUID():
		return journal.ErrSuperseded
	}
	load := func(ctx context.Context, name string) (*archive.Node, error) {
		return s.cached(ctx, RefOf(head), name)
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

// SavePages gives write a Writer that creates the entity's Pages in the background, and waits for them all.
func (s *Store) SavePages(
	ctx context.Context, namespace string, subject v1alpha1.Subject, write func(archive.Writer) error,
) error {
	// A failure stops further creates, but does not cancel those under way.
	// A cancelled create could still land, after the caller has cleaned up.
	group, failing := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	err := write(archive.Writer{Subject: subject, Shape: archive.DefaultShape, Save: func(page archive.Blob) error {
		group.Go(func() error { return s.createPage(ctx, namespace, subject, page) })
		return context.Cause(failing)
	}})
	if failed := group.Wait(); failed != nil {
		return failed
	}
	return err
}

func (s *Store) createPage(ctx context.Context, namespace string, subject v1alpha1.Subject, page archive.Blob) error {
	node, err := archive.Parse(page)
	if err != nil {
		return err
	}
	_, err = s.create(ctx, "pages", &v1alpha1.Page{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Page"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: page.Name, Labels: naming.Labels(subject)},
		Spec:       v1alpha1.PageSpec{Subject: subject, Data: page.Data},
	})
	if err != nil {
		return err
	}
	s.pages.Set(types.NamespacedName{Namespace: namespace, Name: page.Name}, node, ttlcache.NoTTL)
	return nil
}
