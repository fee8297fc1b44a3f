package journal

import (
	"errors"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// A request that is too large for etcd is staged: the manager stores it in the bucket, as a Page, and sends the head
// only that Page's name. It then runs like any other, and commits in the head. Its commit is stripped of the text,
// which readers take from the Page until a fold has put it in the archive.
//
// Staged Pages are numbered, and only the number after state.staged can commit. So a Page with a lower number that the
// journal does not name is of no use to any writer, and can be swept.

// errAwaitsFold keeps a journal to one staged commit, which bounds the memory that reading or folding it takes.
var errAwaitsFold = refusal.New(v1alpha1.ReasonBusy, "",
	"the last large write is waiting for the manager to fold it; try again")

// NextStaged returns the number under which a request of this size may be staged now, or why it may not.
func NextStaged(head v1alpha1.Head, size int) (int64, error) {
	state, settings := head.GetState(), head.GetSettings()
	switch err := CheckUsable(state); {
	case head.GetDeletionTimestamp() != nil:
		return 0, refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"%s %q is being deleted", head.EntityKind(), state.Name)
	case err != nil:
		return 0, err
	case !StaysInBucket(settings, state) && settings.Storage == v1alpha1.StorageBucket:
		return 0, refusal.New(v1alpha1.ReasonBusy, "", "%q takes a large write once it is in the bucket, "+
			"and its condition Moved says how far that has come; try again", state.Name)
	case !StaysInBucket(settings, state):
		return 0, CheckRequestBytes(max(size, MaxRequestBytes+1))
	case len(StagedPages(state)) > 0:
		return 0, errAwaitsFold
	case IsFull(state):
		return 0, errJournalFull
	}
	return state.Staged + 1, nil
}

// CheckStaged refuses to commit the request that a Page holds, unless it is that Page's turn.
func CheckStaged(head v1alpha1.Head, page string) error {
	next, err := NextStaged(head, 0)
	if err == nil && (naming.StagedNumber(page) != next || !naming.IsStagedFor(naming.Subject(head), page)) {
		err = refusal.New(v1alpha1.ReasonBusy, "", "another large write came first; try again")
	}
	return err
}

// GiveUpStaged keeps the staged requests up to a number from committing.
func GiveUpStaged(state *v1alpha1.State, number int64) *v1alpha1.State {
	next := *state
	next.Staged = max(state.Staged, number)
	return &next
}

// StagedPages names the Pages that the journal's commits take their text from.
func StagedPages(state *v1alpha1.State) (pages []string) {
	for _, commit := range state.Journal {
		if commit.Staged != "" {
			pages = append(pages, commit.Staged)
		}
	}
	return pages
}

// stripped is a commit without the text that its request brought. Its lists keep their lengths.
func stripped(commit v1alpha1.Commit) v1alpha1.Commit {
	commit.Messages = make([]v1alpha1.Message, len(commit.Messages))
	commit.Changes, commit.Redactions = slices.Clone(commit.Changes), slices.Clone(commit.Redactions)
	for i := range commit.Changes {
		commit.Changes[i].Value, commit.Changes[i].Reason = nil, ""
	}
	for i, r := range commit.Redactions {
		if r.Replaced {
			commit.Redactions[i].Message = v1alpha1.Message{At: r.Message.At, Redacted: true}
		}
	}
	return commit
}

// PackedFrom is the number of changes from which those of a staged commit are stored as packedChanges.
const PackedFrom = 100

// Packed is a state as it is to be stored.
func Packed(state *v1alpha1.State) *v1alpha1.State {
	stored := *state
	stored.Journal = slices.Clone(state.Journal)
	for i, commit := range stored.Journal {
		if commit.Staged != "" && len(commit.Changes) >= PackedFrom {
			stored.Journal[i].Changes, stored.Journal[i].PackedChanges = nil, value.Marshal(commit.Changes)
		}
	}
	return &stored
}

var errOtherRequest = errors.New("it is not the request of its commit")

// Unstaged is the commit that a staged request made, with its text.
func Unstaged(commit v1alpha1.Commit, request v1alpha1.Request) (v1alpha1.Commit, error) {
	if len(commit.Messages) != len(request.Messages) {
		return commit, errOtherRequest
	}
	commit.Staged, commit.Messages = "", request.Messages
	commit.Changes, commit.Redactions = slices.Clone(commit.Changes), slices.Clone(commit.Redactions)
	for i, change := range commit.Changes {
		if change.CommandIndex < 0 || int(change.CommandIndex) >= len(request.Changes) {
			return commit, errOtherRequest
		}
		asked := request.Changes[change.CommandIndex]
		commit.Changes[i].Value, commit.Changes[i].Reason = asked.Value, asked.Reason
	}
	for i, r := range commit.Redactions {
		if !r.Replaced {
			continue
		}
		at := slices.IndexFunc(request.Redact, func(asked v1alpha1.Redaction) bool {
			return asked.Index != nil && *asked.Index == r.Index && asked.Message != nil
		})
		if at < 0 {
			return commit, errOtherRequest
		}
		whole := *request.Redact[at].Message
		whole.At, whole.Redacted = r.Message.At, true
		commit.Redactions[i].Message = whole
	}
	return commit, nil
}
