package dataapi

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// These routes give a client the entity as it is stored, by its rights on that entity alone.

func getHead(c *call, _ none) (v1alpha1.Head, error) {
	if err := c.awaitTurn(); err != nil {
		return nil, err
	}
	return c.Store.Head(c.ctx, c.ref)
}

func getPage(c *call, _ none) (*v1alpha1.Page, error) {
	name := c.r.PathValue("page")
	if err := checkName("page", name); err != nil {
		return nil, err
	}
	head, err := getHead(c, none{})
	if err != nil {
		return nil, err
	}
	// The name is checked first, so that the answer does not tell whether another entity has such a Page.
	at := storage.PlaceOf(head)
	if !naming.IsPageOf(at.Subject, name) && !naming.IsStagedFor(at.Subject, name) {
		return nil, storage.NoPage(name)
	}
	data, err := c.Store.PageData(c.ctx, at, name)
	return storage.NewPage(at, archive.Blob{Name: name, Data: data}), err
}

// Done is the answer of a route that has nothing to tell.
type Done struct{}

// putPage stores a Page of a restore, whose head comes last.
func putPage(c *call, _ none, body v1alpha1.PageSpec) (Done, error) {
	at, name, err := c.restoredPage(body.Subject.ID)
	if err != nil {
		return Done{}, err
	}
	if body.Subject != at.Subject {
		return Done{}, refusal.Invalid("subject", "must be the entity that the path names")
	}
	err = c.Store.SavePage(c.ctx, at, archive.Blob{Name: name, Data: body.Data})
	if refusal.Is(err, v1alpha1.ReasonCorrupt) {
		err = refusal.Invalid("data", "is not what the Page's name stands for")
	}
	return Done{}, err
}

type deletePageQuery struct {
	ID string `query:"id" required:"true" description:"The id of the entity that was being restored."`
}

// deletePage takes back a Page of a restore that has failed.
func deletePage(c *call, q deletePageQuery) (Done, error) {
	at, name, err := c.restoredPage(q.ID)
	if err != nil {
		return Done{}, err
	}
	switch head, err := c.head(); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return Done{}, err
	case naming.Subject(head) == at.Subject:
		if err := c.Store.Snapshot(head).CheckUnused(c.ctx, name); err != nil {
			return Done{}, err
		}
	}
	return Done{}, c.Store.Keeper(at).Delete(c.ctx, at, storage.Listed{Name: name})
}

// restoredPage checks that the caller may restore the entity, and that the path names a Page of the one with this id.
func (c *call) restoredPage(id string) (at storage.Place, name string, _ error) {
	group := v1alpha1.GroupVersion.Group
	if err := c.allow(v1alpha1.VerbRestore, group, c.ref.Kind.Resource(), c.ref.Name); err != nil {
		return at, "", err
	}
	subject := v1alpha1.Subject{Kind: c.ref.Kind, Name: c.ref.Name, ID: id}
	switch name = c.r.PathValue("page"); {
	case c.Places.Folder == "":
		return at, "", refusal.Invalid("", "the manager has no bucket; create Page objects instead")
	case naming.CheckID("id", id) != nil || !naming.IsPageOf(subject, name):
		return at, "", refusal.Invalid("page", "is not the name of a Page of the entity with that id")
	}
	return storage.Place{Namespace: c.ref.Namespace, Subject: subject, Folder: c.Places.Folder}, name, nil
}
