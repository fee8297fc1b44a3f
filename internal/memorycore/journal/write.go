// Package journal is what Memories and Transcript share: running requests against a state,
// receipts, size limits and folds.
package journal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Format is the version of the stored layout that this code writes.
const Format = 1

// Input is what a write needs from outside the core.
type Input struct {
	Subject v1alpha1.Subject
	// State is the state before the write. It is not changed.
	State    *v1alpha1.State
	Requests []v1alpha1.Request
	// Receipts holds the receipts that exist for the requests' operations.
	Receipts map[v1alpha1.Operation]StoredReceipt

	Now  time.Time
	User string
	// MaxEntityBytes bounds state.bytes.
	MaxEntityBytes int64
}

// Entity is the part of a write that differs between Memories and Transcript.
type Entity interface {
	// Normalize checks the request's own fields and returns it in a form that equal requests share.
	Normalize(v1alpha1.Request) (v1alpha1.Request, error)
	// Execute returns the effect of a normalized request on the write's state.
	Execute(v1alpha1.Request) (Effect, error)
}

// Effect is what a batch would do. The zero Effect is no change.
type Effect struct {
	// Commit has only its content set.
	Commit v1alpha1.Commit
	// Steps, Count and Bytes are added to the state's sequence, count and bytes.
	Steps, Count, Bytes int64
}

// Write is one write to a head in progress. After an error it must be discarded.
type Write struct {
	Input
	// Next is the state so far.
	Next *v1alpha1.State

	committed map[v1alpha1.Operation]StoredReceipt
}

// NewState is the state of an entity that has just been created.
func NewState(subject v1alpha1.Subject) *v1alpha1.State {
	return &v1alpha1.State{Format: Format, ID: subject.ID, Name: subject.Name}
}

// Begin starts a write.
func Begin(in Input) (*Write, error) {
	if err := CheckUsable(in.State); err != nil {
		return nil, err
	}
	next := *in.State
	next.Journal = slices.Clip(next.Journal)
	return &Write{Input: in, Next: &next, committed: map[v1alpha1.Operation]StoredReceipt{}}, nil
}

// Run executes the requests in order.
func (w *Write) Run(entity Entity) error {
	if len(w.Requests) > MaxRequests {
		return refusal.New(v1alpha1.ReasonTooLarge, "requests", "has %d entries; the limit is %d", len(w.Requests), MaxRequests)
	}
	for i, request := range w.Requests {
		if err := w.run(entity, request); err != nil {
			return refusal.At("requests", i, err)
		}
	}
	return nil
}

func (w *Write) run(entity Entity, request v1alpha1.Request) error {
	request, digest, err := Prepare(request, entity.Normalize)
	if err != nil {
		return err
	}
	// The receipt comes first: a retry carries a basis that its own first attempt made stale.
	if request.Operation != nil {
		stored, found := w.committed[*request.Operation]
		if !found {
			stored, found = w.Receipts[*request.Operation]
		}
		if found {
			return stored.Matches(digest)
		}
	}
	if err := CheckExpected(request.Expected, w.Next); err != nil {
		return err
	}
	effect, err := entity.Execute(request)
	if err != nil {
		return err
	}
	commit := &effect.Commit
	commit.RequestID, commit.Origin, commit.Operation, commit.Digest = request.RequestID, request.Origin, request.Operation, digest
	if request.Manager != nil {
		commit.User = request.Manager.User
	}
	return w.Commit(effect)
}

// Commit adds an effect to the journal, unless it changes nothing and has no receipt to keep.
func (w *Write) Commit(effect Effect) error {
	commit, state := effect.Commit, w.Next
	if effect.Steps == 0 && commit.Operation == nil {
		return nil
	}
	if effect.Steps > MaxSequence-state.Sequence {
		return refusal.New(v1alpha1.ReasonTooLarge, "", "the sequence would pass %d; continue in a new entity", int64(MaxSequence))
	}
	commit.Time = metav1.NewMicroTime(w.Now.UTC().Truncate(time.Microsecond))
	commit.User = cmp.Or(commit.User, w.User)
	commit.StartSequence, commit.Sequence = state.Sequence, state.Sequence+effect.Steps
	if len(commit.User) > maxUserBytes {
		return refusal.New(v1alpha1.ReasonTooLarge, "",
			"the writer's user name is %d bytes, and a commit can name one of %d; write as another user",
			len(commit.User), maxUserBytes)
	}
	contentFits := effect.Bytes <= max(0, w.MaxEntityBytes-state.Bytes)
	if stored, fixed := StoredReceiptOf(state.ID, commit); fixed {
		w.committed[stored.Operation] = stored
		effect.Bytes += stored.Entry().Size()
	}
	if size := state.Bytes + effect.Bytes; size > w.MaxEntityBytes && effect.Bytes > 0 && !onlyDeletes(commit) {
		return w.entityFull(size, state.Count+effect.Count, contentFits)
	}
	state.Journal = append(state.Journal, commit)
	state.Sequence = commit.Sequence
	state.Count += effect.Count
	state.Bytes += effect.Bytes
	return nil
}

// entityFull refuses a commit that would leave the entity with size bytes and count items or messages.
// If the commit's content fits, it is the receipt that does not.
func (w *Write) entityFull(size, count int64, contentFits bool) error {
	const raise = "raise the manager's --max-entity-bytes"
	name, content := w.Subject.Name, "items"
	wayOut := fmt.Sprintf("%s, or copy the items without the receipts: "+
		"kubectl mnemo get %s -o json | kubectl mnemo import memories/NEW -", raise, name)
	switch {
	case w.Subject.Kind == v1alpha1.KindTranscript:
		content, wayOut = "messages", "Continue in a new Transcript, or "+raise
	case contentFits:
		wayOut = "There is no room for this request's receipt, and no delete frees one; " + wayOut
	default:
		wayOut = "Delete items, " + wayOut
	}
	return refusal.New(v1alpha1.ReasonTooLarge, "",
		"%s %q would hold %d bytes in its %s (%d) and the receipts of its fixed requests; the limit is %d. %s",
		w.Subject.Kind, name, size, content, count, w.MaxEntityBytes, wayOut)
}

// Finish returns the new state. A full journal still takes replays, no-ops and deletes.
func (w *Write) Finish() (*v1alpha1.State, error) {
	added := w.Next.Journal[len(w.State.Journal):]
	grows := slices.ContainsFunc(added, func(c v1alpha1.Commit) bool { return !onlyDeletes(c) })
	if grows && IsFull(w.State) {
		return nil, errJournalFull
	}
	return w.Next, nil
}

func onlyDeletes(c v1alpha1.Commit) bool {
	keeps := func(change v1alpha1.CommittedChange) bool { return change.Action != v1alpha1.ActionDelete }
	return len(c.Changes) > 0 && !slices.ContainsFunc(c.Changes, keeps)
}
