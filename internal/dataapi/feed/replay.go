package feed

import (
	"context"
	"errors"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	// maxRecords and maxBytes bound a replay. A reader that is further behind does better to read the entity anew.
	maxRecords = 2000
	maxBytes   = 8 << 20
)

var errGap = errors.New("the commits cannot all be replayed")

// Replay returns the events that lead from a sequence to head, or a baseline if it cannot. It tells hold of the memory
// that it takes. Head must be current: no event shows text that has been erased by then.
func Replay(
	ctx context.Context, store *storage.Store, head v1alpha1.Head, after int64, hold func(bytes int64) error,
) ([]shape.Event, error) {
	r := replay{store: store, snapshot: store.Snapshot(head), hold: hold}
	events, err := r.events(ctx, after)
	if errors.Is(err, errGap) {
		return []shape.Event{Baseline(head, true)}, nil
	}
	return events, err
}

type replay struct {
	store    *storage.Store
	snapshot *storage.Snapshot
	hold     func(bytes int64) error
	bytes    int
}

func (r *replay) count(bytes int) error {
	if r.bytes += bytes; r.bytes > maxBytes {
		return errGap
	}
	return r.hold(int64(hosted.Copies * bytes))
}

func (r *replay) events(ctx context.Context, after int64) ([]shape.Event, error) {
	history, err := r.records(ctx, after)
	if err != nil {
		return nil, err
	}
	records.EraseDeleted(history)
	events, replaced := make([]shape.Event, len(history)), map[string]bool{}
	for i, record := range slices.Backward(history) {
		if events[i], err = ofRecord(record.Spec); err == nil {
			err = r.addValues(ctx, events[i].Changes, replaced)
		}
		if err == nil {
			err = r.addMessages(ctx, &events[i], record.Spec)
		}
		if err != nil {
			return nil, err
		}
	}
	return events, nil
}

// records returns a Record for each commit after a sequence, in order.
func (r *replay) records(ctx context.Context, after int64) (history []v1alpha1.Record, _ error) {
	head, reached := r.snapshot.Head, r.snapshot.State.Sequence
	add := func(record *v1alpha1.Record, err error) error {
		if err != nil {
			return err
		}
		if history, reached = append(history, *record), records.StartSequence(record.Spec); len(history) > maxRecords {
			return errGap
		}
		return r.count(records.Size(record.Spec))
	}
	recent, _ := journal.Since(r.snapshot.State, after)
	for _, commit := range slices.Backward(recent) {
		if err := add(records.WithWholeValues(head, commit)); err != nil {
			return nil, err
		}
	}
	if reached > after {
		for record, err := range r.store.RecordsBackward(ctx, head) {
			if err := add(record, err); err != nil {
				return nil, err
			}
			if reached <= after {
				break
			}
		}
	}
	if reached != after {
		return nil, errGap
	}
	slices.Reverse(history)
	return history, nil
}

// addValues completes the values that are still their items', since a Record may have only a part of one.
// Replaced holds the items that later commits have changed, and gains those of this one.
func (r *replay) addValues(ctx context.Context, changes []shape.Change, replaced map[string]bool) error {
	for i, change := range changes {
		if (change.Partial || change.Omitted) && !replaced[change.ID] {
			item, found, err := r.snapshot.Item(ctx, change.ID)
			if err == nil && !found {
				err = errGap // The Record is of another history, as after a restore.
			}
			if err == nil {
				err = r.count(len(item.Value.Content) - len(change.Content) + len(item.Value.Metadata))
			}
			if err != nil {
				return err
			}
			changes[i].Content, changes[i].Metadata = item.Value.Content, item.Value.Metadata
			changes[i].Partial, changes[i].Omitted = false, false
		}
		replaced[change.ID] = true
	}
	return nil
}

// addMessages gives an event its messages as they are now: redacted if they have been, and missing if retracted.
func (r *replay) addMessages(ctx context.Context, event *shape.Event, spec v1alpha1.RecordSpec) error {
	read := func(into *[]shape.Message, start, count int64) error {
		for m, err := range r.snapshot.Messages(ctx, start, start+count) {
			if err == nil {
				err = r.count(len(m.Content) + len(m.JSON) + len(m.Metadata))
			}
			if err != nil {
				return err
			}
			*into = append(*into, messageOf(m))
		}
		return nil
	}
	if spec.Type == v1alpha1.RecordMessagesAppended {
		return read(&event.Messages, spec.Range.Start, spec.Range.Count)
	}
	for _, index := range spec.Indexes {
		if err := read(&event.Redacted, index, 1); err != nil {
			return err
		}
	}
	return nil
}
