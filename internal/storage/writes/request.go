// Package writes takes requests to their heads. The Go client, the data API, the commands and the manager's upkeep all
// write through its Queue, in which concurrent requests for one head share a write, and each gets its own answer.
//
// A write ends in one of three ways: it commits; it fails with ErrUncertain, and may have committed or may yet; or it
// fails with any other error, and did nothing. An uncertain write is never sent again.
//
// Start at queue.go, which decides what goes in a patch. patch.go sends it and answers its callers,
// shortcut.go is how the manager spares its own writes the call of its webhook, and staging.go how it takes
// a request that is too large for etcd.
package writes

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A Request has passed every check that needs no state.
type Request struct {
	v1alpha1.Request
	// Digest identifies a fixed request.
	Digest string
	// Bytes is its size as the API server encodes it.
	Bytes int
	// ResourceVersion, if set, must be the head's. Such a request shares no patch.
	ResourceVersion string
}

// A Submitter writes one request, and tells what it did.
type Submitter interface {
	Submit(ctx context.Context, ref storage.Ref, request Request) (journal.Outcome, error)
}

// Prepare checks a request before it is encoded, which would hide some faults, such as invalid UTF-8.
// It gives the request a new id, by which its commit is told from the others of a patch.
func Prepare(kind v1alpha1.EntityKind, request v1alpha1.Request) (prepared Request, err error) {
	normalize := memories.NormalizeUnsent
	if kind == v1alpha1.KindTranscript {
		normalize = transcript.NormalizeUnsent
	}
	request.RequestID = rand.Text()[:16]
	if prepared.Request, prepared.Digest, err = journal.Prepare(request, normalize); err != nil {
		return prepared, err
	}
	// The API server encodes as encoding/json does, with six bytes for a <.
	encoded, err := json.Marshal([]v1alpha1.Request{prepared.Request})
	if err != nil {
		return prepared, err
	}
	if prepared.Bytes = len(encoded); prepared.Bytes > journal.MaxStagedBytes {
		err = journal.CheckStagedBytes(len(value.Marshal(prepared.Request)))
	}
	return prepared, err
}

// IsLarge reports whether the request is too large for etcd, so that only the manager can submit it.
func (r Request) IsLarge() bool { return r.Bytes > journal.MaxRequestBytes }

// Submit implements Submitter. A refusal names a field of the request, as if that had been sent alone.
func (q *Queue) Submit(ctx context.Context, ref storage.Ref, request Request) (journal.Outcome, error) {
	var a answer
	switch {
	case !request.IsLarge():
		a = q.await(ctx, ref, &waiter{
			requests: []v1alpha1.Request{request.Request}, bytes: request.Bytes,
			resourceVersion: request.ResourceVersion, alone: request.ResourceVersion != "",
		})
	case ctx.Err() != nil:
		a.err = notExecuted(ctx.Err())
	case request.Manager != nil:
		a = q.submitLarge(ctx, ref, request)
	default:
		a.err = journal.CheckRequestBytes(request.Bytes)
	}
	if a.err != nil || !a.outcome.Replayed {
		return a.outcome, ownRefusal(a.err)
	}
	receipt, err := q.receipt(ctx, a.head, *request.Operation)
	if err != nil {
		err = fmt.Errorf("the request was stored by an earlier call, but its receipt cannot be read: %w", err)
	}
	a.outcome.Receipt = receipt
	return a.outcome, err
}

// Create makes a head whose first write is the request, so that a refusal leaves no empty entity behind.
// Fresh has its labels and settings. A large request can only follow the head, since it is staged under its id.
func (q *Queue) Create(ctx context.Context, ref storage.Ref, fresh v1alpha1.Head, request Request,
) (journal.Outcome, error) {
	requests := []v1alpha1.Request{request.Request}
	if request.IsLarge() {
		requests = nil
	}
	head, err := Once(ctx, func(ctx context.Context) (v1alpha1.Head, error) {
		return q.store.CreateWith(ctx, ref, fresh, requests)
	})
	switch {
	case err != nil:
		return journal.Outcome{}, ownRefusal(err)
	case request.IsLarge():
		return q.Submit(ctx, ref, request)
	}
	return journal.Outcomes(head, requests)[0], nil
}

// ownRefusal takes requests[0] off the field of a refusal.
func ownRefusal(err error) error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		_, own := refused.Blame()
		return own
	}
	return err
}

// receipt finds the receipt of a request that head accepted as a replay.
func (q *Queue) receipt(ctx context.Context, head v1alpha1.Head, op v1alpha1.Operation) (v1alpha1.Receipt, error) {
	var stored journal.StoredReceipt
	var found bool
	err := journal.Reread(func() (err error) {
		if stored, found, err = q.store.Snapshot(head).Receipt(ctx, op); !errors.Is(err, journal.ErrSuperseded) {
			return err
		}
		current, err := q.store.Head(ctx, storage.RefOf(head))
		if err != nil {
			return err
		}
		if current.GetState().ID != head.GetState().ID {
			return refusal.New(v1alpha1.ReasonBasisConflict, "", "another entity has taken the name %q", head.GetName())
		}
		head = current
		return journal.ErrSuperseded
	})
	if err == nil && !found {
		err = refusal.New(v1alpha1.ReasonCorrupt, "", "the archive does not hold it")
	}
	return stored.Receipt, err
}

// Patch sends requests as a patch of their own, ahead of those that wait, and returns the head after it. It is for the
// manager: writers may be waiting for its fold, and a batch of commands must be judged as a whole.
func (q *Queue) Patch(ctx context.Context, ref storage.Ref, requests []v1alpha1.Request) (v1alpha1.Head, error) {
	a := q.await(ctx, ref, &waiter{requests: requests, alone: true, urgent: true})
	return a.head, a.err
}

// Ask sends head one request that only the manager may make.
func (q *Queue) Ask(ctx context.Context, head v1alpha1.Head, request v1alpha1.ManagerRequest) (v1alpha1.Head, error) {
	request.UID = string(head.GetUID())
	return q.Patch(ctx, storage.RefOf(head), []v1alpha1.Request{{Manager: &request}})
}
