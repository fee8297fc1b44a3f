package storage

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// A Place is where the Pages of one entity are, or could be.
type Place struct {
	Namespace string
	Subject   v1alpha1.Subject
	// Folder is a folder of the bucket, or empty for the cluster.
	Folder string
	// Stay is the entity's state.stay. In the cluster it means nothing.
	Stay int64
}

// PlaceOf is where head's Pages are.
func PlaceOf(head v1alpha1.Head) Place {
	return Place{head.GetNamespace(), naming.Subject(head), head.GetState().Bucket, head.GetState().Stay}
}

// In is the same entity's place in another folder.
func (p Place) In(folder string) Place { return Place{p.Namespace, p.Subject, folder, p.Stay} }

func (p Place) ref() Ref {
	return Ref{Kind: p.Subject.Kind, Namespace: p.Namespace, Name: p.Subject.Name}
}

// A Keeper keeps Pages: the cluster, an S3 bucket or a folder of files. It knows nothing of what they hold, so digests,
// sweeping and erasure work the same on each. Every call sees the effect of those that have returned before it.
type Keeper interface {
	// Get returns a Page's data. Its error is NotFound only if the Page is certainly not there.
	Get(ctx context.Context, at Place, name string) (string, error)
	// Put stores a Page for good, whole or not at all. The Page may be there already.
	Put(ctx context.Context, at Place, page archive.Blob) error
	// List returns all the Pages of a place, or an error.
	List(ctx context.Context, at Place) ([]Listed, error)
	// Delete removes a Page, which may be gone already.
	Delete(ctx context.Context, at Place, page Listed) error
}

// Listed is a Page without its data.
type Listed struct {
	Name    string
	Created time.Time
	// UID, if the Keeper has one, makes Delete spare a Page that has been created anew, as by a restore.
	UID types.UID
}

// UseBucket gives the manager's Store its own way to the bucket. Any other Store goes through the data API.
// It must be called before the Store is used.
func (s *Store) UseBucket(bucket Keeper) { s.bucket = bucket }

// Keeper returns the Keeper of a place.
func (s *Store) Keeper(at Place) Keeper {
	if at.Folder == "" {
		return s.cluster
	}
	return s.bucket
}

// DeletePages deletes a few at a time.
func (s *Store) DeletePages(ctx context.Context, at Place, pages []Listed) error {
	return InParallel(ctx, pages, func(ctx context.Context, page Listed) error {
		return s.Keeper(at).Delete(ctx, at, page)
	})
}
