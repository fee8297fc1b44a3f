package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

const (
	// busyPatience is how long a write is resent while it is answered with 429.
	busyPatience = 30 * time.Second
	// largeBytes is the size from which a request is not sent to a journal that is known to be full; see awaitFold.
	largeBytes = 16 << 10
)

// Origin says where a change came from. The commit's Record shows it.
type Origin = v1alpha1.Origin

// A WriteOption guards or describes a write. Options are part of a fixed request, so its resend needs the same ones.
type WriteOption func(*writeOptions)

type writeOptions struct {
	basis    *Basis
	strict   bool
	origin   Origin
	contract *v1alpha1.ContractReference
	replayed *bool
}

// Expect refuses the write with [ErrBasisConflict] if the content has changed since basis.
// Folds, status writes and changes of settings do not count.
func Expect(basis Basis) WriteOption {
	return func(o *writeOptions) { o.basis, o.strict = &basis, false }
}

// ExpectStrict is [Expect] that also compares the resourceVersion, so that any write to the object
// is a conflict, Mnemo's own upkeep included. Such a write shares no patch.
func ExpectStrict(basis Basis) WriteOption {
	return func(o *writeOptions) { o.basis, o.strict = &basis, true }
}

// ExpectContract refuses a write to a Memories whose content contract is not this one.
func ExpectContract(key string, version int32) WriteOption {
	return func(o *writeOptions) { o.contract = &v1alpha1.ContractReference{Key: key, Version: version} }
}

// WithOrigin puts origin in the commit's Record.
func WithOrigin(origin Origin) WriteOption {
	return func(o *writeOptions) { o.origin = origin }
}

// ReportReplay makes a fixed write that succeeds set *replayed: to true if an earlier call had stored it.
// It is no part of the request. The receipt itself is the same in both cases.
func ReportReplay(replayed *bool) WriteOption {
	return func(o *writeOptions) { o.replayed = replayed }
}

// prepared is a request that has passed every check that needs no state.
type prepared struct {
	writes.Request
	// replayed is that of ReportReplay, and never nil.
	replayed *bool
}

// prepare completes a request and checks it.
func (e *entity) prepare(request v1alpha1.Request, options []WriteOption) (p prepared, err error) {
	var o writeOptions
	for _, option := range options {
		option(&o)
	}
	request.ContentContract = o.contract
	request.Expected, p.replayed = &v1alpha1.Expected{ID: e.id}, cmp.Or(o.replayed, new(bool))
	if o.basis != nil {
		if err := e.checkBasis(*o.basis, o.strict); err != nil {
			return p, err
		}
		request.Expected.Sequence = &o.basis.Sequence
	}
	if o.origin.ContextID, err = e.client.contextIDFor("origin.contextId", o.origin.ContextID); err != nil {
		return p, err
	}
	if o.origin != (Origin{}) {
		request.Origin = &o.origin
	}
	if op := request.Operation; op != nil {
		if op.ContextID, err = e.client.contextIDFor("operation.contextId", op.ContextID); err != nil {
			return p, err
		}
	}
	if p.Request, err = writes.Prepare(e.ref.Kind, request); o.strict {
		p.ResourceVersion = o.basis.ResourceVersion
	}
	return p, err
}

func (e *entity) checkBasis(basis Basis, strict bool) error {
	switch {
	case basis.ID == "":
		return refusal.Invalid("expected.id", "is empty; pass the basis of a read, or leave the option out")
	case basis.ID != e.id:
		return refusal.New(v1alpha1.ReasonBasisConflict, "expected.id",
			"the basis is of entity %s, but %q is %s", basis.ID, e.ref.Name, e.id)
	case strict && basis.ResourceVersion == "":
		return refusal.Invalid("expected",
			"has no resourceVersion, which a strict write needs; pass the basis of a read")
	}
	return nil
}

// An outcome is what an accepted request did.
type outcome journal.Outcome

func (o outcome) after() Basis {
	return Basis{ID: o.Receipt.ID, Sequence: o.Receipt.Sequence, ResourceVersion: o.ResourceVersion}
}

func (o outcome) before() Basis {
	if o.Receipt.StartSequence == o.Receipt.Sequence {
		return o.after()
	}
	return Basis{ID: o.Receipt.ID, Sequence: o.Receipt.StartSequence}
}

// write sends a plain request.
func (e *entity) write(ctx context.Context, request v1alpha1.Request, options []WriteOption) (outcome, error) {
	p, err := e.prepare(request, options)
	if err != nil {
		return outcome{}, public(err)
	}
	return publicResult(e.send(ctx, p))
}

// send submits a request. It does so again only after a 429, which says that it was not executed.
func (e *entity) send(ctx context.Context, p prepared) (outcome, error) {
	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Steps: 20, Cap: time.Second}
	for giveUp := time.Now().Add(busyPatience); ; {
		if err := e.usable(); err != nil {
			return outcome{}, err
		}
		// The manager holds a request that it must stage until there is room, and checks it meanwhile.
		if p.Bytes >= largeBytes && e.journalFull.Swap(false) && !p.IsLarge() {
			e.awaitFold(ctx)
		}
		out, err := e.client.writes.Submit(ctx, e.ref, p.Request)
		if err == nil {
			e.journalFull.Store(out.JournalFull)
		} else if errors.Is(err, ErrUncertain) {
			e.noteUncertain(p)
		}
		if !writes.IsBusy(err) || time.Now().After(giveUp) {
			return outcome(out), err
		}
		pause := backoff.Step()
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			pause = min(time.Duration(seconds)*time.Second, busyPatience)
		}
		select {
		case <-ctx.Done():
			return outcome{}, fmt.Errorf("%w while waiting to resend: %w", ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

// awaitFold waits a while for room in the journal. Resending would wait too, but each refused attempt
// costs the API server as much as a commit, and a read costs little.
func (e *entity) awaitFold(ctx context.Context) {
	const pause, patience = 20 * time.Millisecond, 10 * time.Second
	var fullVersion string
	// Whatever goes wrong here, the write that follows reports.
	_ = wait.PollUntilContextTimeout(ctx, pause, patience, true, func(ctx context.Context) (bool, error) {
		if version, err := e.client.store.RecentVersion(ctx, e.ref); err != nil || version == fullVersion {
			return false, err
		}
		head, err := e.head(ctx)
		if err != nil {
			return false, err
		}
		fullVersion = head.GetResourceVersion()
		return !journal.IsFull(head.GetState()), nil
	})
}

// noteUncertain makes the handle need a Reload, and remembers a fixed request until it is resent.
func (e *entity) noteUncertain(p prepared) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.uncertainWrites++
	if op := p.Operation; op != nil {
		e.unsettled[p.Digest] = *op
	}
}
