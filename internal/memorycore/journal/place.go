package journal

import (
	"cmp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Places is where a manager can keep Pages, and how much of one entity in each.
type Places struct {
	// Folder is the cluster's own folder of the bucket. It is empty if the manager has no bucket.
	Folder string
	// Default is for a new entity whose spec names no storage.
	Default v1alpha1.Storage
	// MaxClusterBytes and MaxBucketBytes bound state.bytes.
	MaxClusterBytes, MaxBucketBytes int64
}

var errNoBucket = refusal.Invalid("spec.storage", "is Bucket, but the manager has none; start it with --bucket")

// CheckStorage refuses a name that is no place. It may be empty.
func CheckStorage(field string, storage v1alpha1.Storage) error {
	if storage != "" && storage != v1alpha1.StorageCluster && storage != v1alpha1.StorageBucket {
		return refusal.Invalid(field, "must be Cluster or Bucket")
	}
	return nil
}

// StorageOf is where an entity's Pages are now.
func StorageOf(state *v1alpha1.State) v1alpha1.Storage {
	if state.Bucket == "" {
		return v1alpha1.StorageCluster
	}
	return v1alpha1.StorageBucket
}

// wanted is where they should be.
func wanted(settings v1alpha1.Settings, state *v1alpha1.State) v1alpha1.Storage {
	return cmp.Or(settings.Storage, StorageOf(state))
}

// StaysInBucket reports whether an entity may use what only a bucket allows. One that is on its way there,
// or on its way out, must fit in the cluster.
func StaysInBucket(settings v1alpha1.Settings, state *v1alpha1.State) bool {
	return state.Bucket != "" && settings.Storage != v1alpha1.StorageCluster
}

// MaxEntityBytes bounds the state.bytes of an entity.
func (p Places) MaxEntityBytes(settings v1alpha1.Settings, state *v1alpha1.State) int64 {
	if StaysInBucket(settings, state) {
		return p.MaxBucketBytes
	}
	return p.MaxClusterBytes
}

// RaiseLimit says how an entity gets more room.
func RaiseLimit(inBucket bool) string {
	if inBucket {
		return "raise the manager's --max-bucket-entity-bytes"
	}
	return "set spec.storage to Bucket, or raise the manager's --max-entity-bytes"
}

// Assign gives a place to an entity that is being created, unless it is restored with Pages that have one.
func (p Places) Assign(settings v1alpha1.Settings, state *v1alpha1.State) (*v1alpha1.State, error) {
	next, storage := *state, cmp.Or(settings.Storage, p.Default)
	if state.Root == "" && state.Bucket == "" && storage == v1alpha1.StorageBucket {
		next.Bucket = p.Folder
	}
	if p.Folder == "" && (storage == v1alpha1.StorageBucket || state.Bucket != "") {
		return nil, errNoBucket
	}
	next.Format = max(next.Format, formatIf(next.Bucket != ""))
	return &next, nil
}

// Destination is the state.bucket that an entity should have. It also differs from the one that it has if that is
// another cluster's folder, as after a restore. The Pages are then copied, and the other cluster keeps its own.
func (p Places) Destination(settings v1alpha1.Settings, state *v1alpha1.State) string {
	if wanted(settings, state) == v1alpha1.StorageCluster {
		return ""
	}
	return cmp.Or(p.Folder, state.Bucket)
}

const cannotBeCluster = "cannot be Cluster, so nothing was changed: "

// CheckMove refuses a move that the state alone shows to be impossible.
func (p Places) CheckMove(state *v1alpha1.State, to v1alpha1.Storage) error {
	switch {
	case to == v1alpha1.StorageBucket && p.Folder == "":
		return errNoBucket
	case to == v1alpha1.StorageBucket:
		return nil
	case state.Bytes > p.MaxClusterBytes:
		return refusal.TooLarge("spec.storage", cannotBeCluster+"%q holds %d bytes, and the manager's "+
			"--max-entity-bytes is %d", state.Name, state.Bytes, p.MaxClusterBytes)
	case len(StagedPages(state)) > 0:
		return errAwaitsFold
	case state.Moving: // This move would rely on Pages that are being deleted.
		return refusal.New(v1alpha1.ReasonBusy, "spec.storage",
			"the last move is still clearing the cluster; try again")
	}
	return nil
}

// ErrHoldsLargeValue refuses to move an entity to the cluster while it has a Page that only a bucket can hold.
func ErrHoldsLargeValue(state *v1alpha1.State, page string) error {
	return refusal.TooLarge("spec.storage", cannotBeCluster+"%q holds a value that is too large for etcd, in Page %s; "+
		"delete, redact or shorten it first", state.Name, page)
}

// ApplyMove swaps the root for one in another place. Since it takes the number of the next fold, no fold or move that
// was worked out before it can follow it. A move to the place where the Pages already are has just that effect.
func ApplyMove(head v1alpha1.Head, move v1alpha1.Move) (*v1alpha1.State, error) {
	state := head.GetState()
	if err := checkNextRoot(naming.Subject(head), state, move.From, move.Root); err != nil {
		return nil, err
	}
	next := *state
	next.Root, next.Bucket = move.Root, move.Bucket
	next.Staged++ // A request that is staged in the old place must not commit either.
	if next.Bucket == "" {
		next.Stay++
	}
	next.Format = max(next.Format, formatIf(next.Bucket != ""))
	switch {
	case move.Bucket == state.Bucket:
	case StorageOf(&next) != wanted(head.GetSettings(), state):
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "bucket", "spec.storage has changed")
	case move.Staged != state.Staged:
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "staged", "a staged request may not have been copied")
	}
	return &next, nil
}

// WithMoving sets state.moving, which stays true while the Pages are not where they should be.
func WithMoving(settings v1alpha1.Settings, state *v1alpha1.State, moving bool) *v1alpha1.State {
	next := *state
	next.Moving = moving || wanted(settings, state) != StorageOf(state)
	return &next
}
