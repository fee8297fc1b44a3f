// Package journal is what Memories and Transcript share: running requests against a state, receipts, limits and folds.
//
// [Write.Commit] builds each commit, and appends it to the journal in a head's state. internal/webhook gets there
// through memories.Write or transcript.Write, and answers the API server with the head that holds the new state.
// Nothing is stored here. The commit is durable once the API server has stored that head, which it does with a
// compare-and-swap on the resourceVersion. If another write got in first, it calls the webhook again on the newer head.
//
// For example, a Memories at sequence 7 gets a fixed request, which is one that names an operation:
//
//	request: {operation: {contextId: run, position: "1"}, changes: [{action: create, value: {content: Likes tea.}}]}
//	commit:  {startSequence: 7, sequence: 8, operation: ..., digest: ..., changes: [{action: create, memoryId: ...}]}
//
// If the answer is lost and the request is sent again, the operation has a receipt with the same digest. That is a
// replay: it succeeds and appends nothing. Any other request with that operation is an OperationConflict.
//
// A write keeps these invariants:
//   - It is all or nothing. It works on a copy of the state, and any refusal discards the copy.
//   - Commits leave no gap: each starts at the sequence where the one before ended, and the last ends at the state's.
//   - A change and its receipt are one commit, so neither is ever stored without the other.
//   - It only appends to the journal. Commits leave through [ApplyFold], once Pages hold their content.
package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Input is what a write needs from outside the core.
type Input struct {
	Subject v1alpha1.Subject
	// State is the state before the write. It is not changed.
	State    *v1alpha1.State
	Settings v1alpha1.Settings
	Requests []v1alpha1.Request
	// Receipts holds the receipts that exist for the requests' operations. A Write adds its own to a copy.
	Receipts map[v1alpha1.Operation]StoredReceipt

	Now  time.Time
	User string
	// MaxEntityBytes bounds state.bytes.
	MaxEntityBytes int64
}

// Executor works out the effect of a normalized request on a write's Next state. Each kind of entity has its own.
type Executor func(v1alpha1.Request) (Effect, error)

// Effect is what one request, or one change of a spec, would do. The zero Effect is no change.
type Effect struct {
	// Commit holds the changes or messages. The Write fills in the rest.
	Commit v1alpha1.Commit
	// Steps, Count and Bytes are added to the state's sequence, count and bytes.
	Steps, Count, Bytes int64
	// Unattended marks the manager's own work, which does not keep an entity from expiring.
	Unattended bool
}

// Write is one write to a head in progress. After an error it must be discarded.
type Write struct {
	Input
	// Next is the state so far.
	Next *v1alpha1.State
	// Warnings are for the writer, if the write succeeds.
	Warnings []string
}

// ReplayWarning starts the warning that a write gets if any of its requests is a replay.
const ReplayWarning = "replayed: "

// StateIgnoredWarning is the warning that a write gets if it submits another state than the stored one.
// The manager relies on its exact text, also from a replica of another version.
const StateIgnoredWarning = "state is ignored: change content through spec or requests"

// Begin starts a write.
func Begin(in Input) (*Write, error) {
	if err := CheckUsable(in.State); err != nil {
		return nil, err
	}
	next := WithMoving(in.Settings, in.State, in.State.Moving)
	next.Journal = slices.Clip(next.Journal) // so that an append cannot write into the caller's array
	in.Receipts = maps.Collect(maps.All(in.Receipts))
	w := &Write{Input: in, Next: next}
	w.followSettings()
	return w, nil
}

// Run executes the requests in order, and ends the write. It returns the new state.
func (w *Write) Run(normalize Normalizer, execute Executor) (*v1alpha1.State, error) {
	if len(w.Requests) > MaxRequests {
		return nil, refusal.TooLarge("requests", "has %d entries; the limit is %d", len(w.Requests), MaxRequests)
	}
	var replays []string
	for i, request := range w.Requests {
		replayed, err := w.runRequest(request, normalize, execute)
		if err != nil {
			return nil, refusal.At("requests", i, err)
		}
		if replayed {
			replays = append(replays, fmt.Sprintf("requests[%d]", i))
		}
	}
	if len(replays) > 0 {
		w.Warnings = append(w.Warnings, ReplayWarning+"nothing was stored again for "+strings.Join(replays, ", "))
	}
	// A full journal still takes replays, no-ops and erasures.
	added := w.Next.Journal[len(w.State.Journal):]
	grows := slices.ContainsFunc(added, func(c v1alpha1.Commit) bool { return !OnlyErases(c) })
	if grows && IsFull(w.State) {
		return nil, errJournalFull
	}
	return w.Next, nil
}

// runRequest reports whether the request is a replay.
func (w *Write) runRequest(request v1alpha1.Request, normalize Normalizer, execute Executor) (bool, error) {
	request, digest, err := Prepare(request, normalize)
	if err != nil {
		return false, err
	}
	// The receipt comes first: a retry carries a basis that its own first attempt made stale.
	if request.Operation != nil {
		if stored, found := w.Receipts[*request.Operation]; found {
			return true, stored.Matches(digest)
		}
	}
	if err := checkExpected(request.Expected, w.Next); err != nil {
		return false, err
	}
	effect, err := execute(request)
	if err != nil {
		return false, err
	}
	commit := &effect.Commit
	commit.RequestID, commit.Origin = request.RequestID, request.Origin
	commit.Operation, commit.Digest = request.Operation, digest
	if request.Manager != nil {
		commit.User, commit.Staged = request.Manager.User, request.Manager.Staged
	}
	return false, w.Commit(effect)
}

// Commit adds an effect to the journal, unless it changes nothing and has no receipt to keep.
func (w *Write) Commit(effect Effect) error {
	commit, state := effect.Commit, w.Next
	if effect.Steps == 0 && commit.Operation == nil {
		return nil
	}
	if effect.Steps > MaxSequence-state.Sequence {
		return refusal.TooLarge("", "the sequence would pass %d; continue in a new entity", int64(MaxSequence))
	}
	commit.Time = metav1.NewMicroTime(w.Now.UTC().Truncate(time.Microsecond))
	commit.User = cmp.Or(commit.User, w.User)
	commit.StartSequence, commit.Sequence = state.Sequence, state.Sequence+effect.Steps
	if len(commit.User) > maxUserBytes {
		return refusal.TooLarge("",
			"the writer's user name is %d bytes, and a commit can name one of %d; write as another user",
			len(commit.User), maxUserBytes)
	}
	contentFits := effect.Bytes <= max(0, w.MaxEntityBytes-state.Bytes)
	if commit.Operation != nil {
		stored := storedReceiptOf(state.ID, commit)
		w.Receipts[stored.Operation] = stored
		effect.Bytes += stored.Entry().Size()
	}
	// A full entity still takes erasures, even when their receipt is larger than what they free.
	if size := state.Bytes + effect.Bytes; size > w.MaxEntityBytes && effect.Bytes > 0 && !OnlyErases(commit) {
		return w.errEntityFull(size, state.Count+effect.Count, contentFits)
	}
	state.Format = max(state.Format, formatOfCommit(commit))
	if commit.Staged != "" {
		commit, state.Staged = stripped(commit), naming.StagedNumber(commit.Staged)
	}
	state.Journal = append(state.Journal, commit)
	state.Sequence = commit.Sequence
	state.Count += effect.Count
	state.Bytes += effect.Bytes
	if state.LastWriteAt != nil && !effect.Unattended {
		state.LastWriteAt = value.Timestamp(w.Now)
	}
	return nil
}

// errEntityFull refuses a commit that would leave the entity with size bytes and count items or messages.
// If the commit's content fits, it is the receipt that does not.
func (w *Write) errEntityFull(size, count int64, contentFits bool) error {
	if slices.ContainsFunc(w.State.Journal, func(c v1alpha1.Commit) bool { return c.Retracted != nil }) {
		return errJournalFull // the room of retracted messages is freed by their fold
	}
	raise := RaiseLimit(StaysInBucket(w.Settings, w.State))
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
	return refusal.TooLarge("",
		"%s %q would hold %d bytes in its %s (%d) and the receipts of its fixed requests; the limit is %d. %s",
		w.Subject.Kind, name, size, content, count, w.MaxEntityBytes, wayOut)
}
