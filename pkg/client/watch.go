package client

import (
	"context"
	"iter"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// An Event is a baseline, or one commit that changed the entity.
type Event struct {
	// Basis is the entity's version after the event.
	Basis Basis `json:"basis"`
	// Baseline means that the event is the whole entity, and replaces all that came before. The first event is one.
	Baseline bool `json:"baseline,omitempty"`
	// Gap marks every later baseline: some commits could not be delivered, or the entity was restored.
	Gap bool `json:"gap,omitempty"`

	// Time, User and Origin are a commit's, as its Record has them.
	Time   time.Time `json:"time,omitzero"`
	User   string    `json:"user,omitempty"`
	Origin Origin    `json:"origin,omitzero"`
}

func eventOf(head v1alpha1.Head, commit v1alpha1.Commit) Event {
	event := Event{Basis: basisOf(head), Time: commit.Time.UTC(), User: commit.User}
	if commit.Sequence != event.Basis.Sequence {
		event.Basis.Sequence, event.Basis.ResourceVersion = commit.Sequence, ""
	}
	if commit.Origin != nil {
		event.Origin = *commit.Origin
	}
	return event
}

func changeOf[M any](c v1alpha1.CommittedChange, v Value[M]) Change[M] {
	return Change[M]{
		Action: c.Action, ID: c.MemoryID, Key: c.Key, Value: v, Reason: c.Reason,
		At: value.TimeOf(c.At), ExpiresAt: value.TimeOf(c.ExpiresAt),
	}
}

// A MemoriesEvent is what [Memories.Watch] yields.
type MemoriesEvent[M any] struct {
	Event
	// Items are a baseline's, in the order of their creation.
	Items []Item[M] `json:"items,omitempty"`
	// Changes are a commit's, each with its item's ID and Key, and its whole new value.
	Changes []Change[M] `json:"changes,omitempty"`
}

// Watch yields a baseline, and then every commit that changes the collection, in order and once.
// It resumes after a lost connection. If the API server no longer has what it missed,
// it yields a new baseline with Gap set.
//
// It goes on until the loop is left or an error ends it: the context's, [ErrNotFound] once the entity
// is deleted, or [ErrBasisConflict] if a namesake has taken its place. A slow loop holds up
// nobody else. The caller needs the verbs list and watch on the head.
func (m *Memories[M]) Watch(ctx context.Context) iter.Seq2[MemoriesEvent[M], error] {
	return m.follow(ctx, false)
}

// Observe is [Memories.Watch] with only what Records show, in baselines too: content, the metadata
// that history.metadataFields names, and no reason for a delete. It does not depend on history.limit.
func (m *Memories[M]) Observe(ctx context.Context) iter.Seq2[MemoriesEvent[M], error] {
	return m.follow(ctx, true)
}

func (m *Memories[M]) follow(ctx context.Context, projected bool) iter.Seq2[MemoriesEvent[M], error] {
	show := func(head v1alpha1.Head, v value.Value) value.Value {
		if projected {
			return records.Project(v, head.GetSettings())
		}
		return v
	}
	baseline := func(ctx context.Context, s *storage.Snapshot, event Event) (MemoriesEvent[M], error) {
		stored, err := itemsInOrder(ctx, s)
		if err != nil {
			return MemoriesEvent[M]{}, err
		}
		for i := range stored {
			stored[i].Value = show(s.Head, stored[i].Value)
		}
		all, err := decodeSnapshot[M](stored, event.Basis)
		if err != nil {
			return MemoriesEvent[M]{}, finalError{err}
		}
		for i := 0; projected && i < len(all.Items); i++ {
			all.Items[i].ETag = "" // It would be that of the projection.
		}
		return MemoriesEvent[M]{Event: event, Items: all.Items}, nil
	}
	commit := func(head v1alpha1.Head, commit v1alpha1.Commit, event Event) (MemoriesEvent[M], error) {
		changes := make([]Change[M], len(commit.Changes))
		for i, c := range commit.Changes {
			var decoded Item[M]
			item, err := memories.After(commit, i)
			if item != nil {
				item.Value = show(head, item.Value)
				decoded, err = decodeItem[M](*item, event.Basis)
			} else if projected {
				c.Reason = ""
			}
			if err != nil {
				return MemoriesEvent[M]{}, err
			}
			changes[i] = changeOf(c, decoded.Value)
		}
		return MemoriesEvent[M]{Event: event, Changes: changes}, nil
	}
	return follower[MemoriesEvent[M]]{entity: m.entity, baseline: baseline, commit: commit}.events(ctx)
}

// A TranscriptEvent is what [Transcript.Watch] yields.
type TranscriptEvent struct {
	Event
	// Range names all the messages of a baseline, the appended ones, or those of a new segment.
	// For a redaction or a retraction it is empty, and starts at the next index.
	Range RangeRef `json:"range"`
	// StartsSegment tells a commit that started a segment from one that appended.
	StartsSegment bool `json:"startsSegment,omitempty"`

	// Redacted lists the indexes that a commit redacted, and Retracted names those that one retracted.
	Redacted  []int64  `json:"redacted,omitempty"`
	Retracted RangeRef `json:"retracted,omitzero"`

	// Snapshot reads a baseline's messages, as many or as few as the consumer wants.
	Snapshot *Range `json:"-"`
	// Messages are those that a commit appended.
	Messages []StoredMessage `json:"messages,omitempty"`
	// Replacements are the messages at the Redacted indexes, as the commit left them.
	Replacements []StoredMessage `json:"replacements,omitempty"`
}

// Watch yields a baseline, and then every append, new segment, redaction and retraction, as [Memories.Watch] does
// for changes. A consumer that keeps messages must follow the last two, or it keeps erased text.
func (t *Transcript) Watch(ctx context.Context) iter.Seq2[TranscriptEvent, error] {
	return t.follow(ctx, false)
}

// Observe is [Transcript.Watch] with only what Records show: indexes, and no Snapshot or message.
func (t *Transcript) Observe(ctx context.Context) iter.Seq2[TranscriptEvent, error] {
	return t.follow(ctx, true)
}

func (t *Transcript) follow(ctx context.Context, projected bool) iter.Seq2[TranscriptEvent, error] {
	baseline := func(_ context.Context, s *storage.Snapshot, event Event) (TranscriptEvent, error) {
		all := TranscriptEvent{Event: event, Range: RangeRef{ID: t.id, Count: s.State.Count}}
		if !projected {
			all.Snapshot = t.rangeFrom(s, 0)
		}
		return all, nil
	}
	commit := func(head v1alpha1.Head, commit v1alpha1.Commit, event Event) (TranscriptEvent, error) {
		record, err := records.ForCommit(head, commit)
		if err != nil {
			return TranscriptEvent{}, err
		}
		change := TranscriptEvent{Event: event, Range: RangeRef{ID: t.id, Start: *commit.Start}}
		change.StartsSegment, change.Redacted = commit.StartSegment != nil, record.Spec.Indexes
		if r := record.Spec.Range; r != nil {
			change.Range = RangeRef{ID: t.id, Start: r.Start, Count: r.Count}
		}
		if r := record.Spec.Retracted; r != nil {
			change.Retracted = RangeRef{ID: t.id, Start: r.Start, Count: r.Count}
		}
		if projected {
			return change, nil
		}
		appended, err := transcript.MessagesOf(commit)
		if err != nil {
			return change, err
		}
		redacted, err := transcript.RedactedBy(commit)
		change.Messages, change.Replacements = storedMessages(t.id, appended), storedMessages(t.id, redacted)
		return change, err
	}
	return follower[TranscriptEvent]{entity: t.entity, baseline: baseline, commit: commit}.events(ctx)
}

// Commits is a source for a controller's WatchesRawSource. It gives the handler each head of kind's type,
// &v1alpha1.Memories{} or &v1alpha1.Transcript{}, when it appears or goes, when a commit changes
// its content, and when its restore is verified. Folds, status writes and changes of settings wake nobody.
//
// The cache's scheme needs [v1alpha1.AddToScheme], and its user the verbs list and watch on the kind.
func Commits(informers cache.Cache, kind v1alpha1.Head, enqueue handler.EventHandler) source.SyncingSource {
	changed := func(e event.UpdateEvent) bool { return contentVersionOf(e.ObjectOld) != contentVersionOf(e.ObjectNew) }
	return source.Kind[ctrlclient.Object](informers, kind, enqueue, predicate.Funcs{UpdateFunc: changed})
}

// contentVersion changes whenever a read of the entity would give another answer.
type contentVersion struct {
	// uid tells a restored entity from the one it replaced, should the informer have missed the deletion.
	uid                 string
	sequence            int64
	restoring, deleting bool
}

func contentVersionOf(object ctrlclient.Object) contentVersion {
	version := contentVersion{uid: string(object.GetUID()), deleting: object.GetDeletionTimestamp() != nil}
	if head, ok := object.(v1alpha1.Head); ok && head.GetState() != nil {
		version.sequence, version.restoring = head.GetState().Sequence, head.GetState().Restoring
	}
	return version
}
