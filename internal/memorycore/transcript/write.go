package transcript

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Input is everything that a write to a Transcript depends on.
type Input struct {
	journal.Input
	Spec v1alpha1.TranscriptSpec
	// HadMessages says whether spec declared messages before this write. One restored from an
	// export remembers what was declared but has no spec, until its manifest is applied again.
	HadMessages bool
	// Messages holds, by index, what IndexesToLookUp finds.
	Messages map[int64]Message
	// Declared is the result of DeclaredIndexes. Only a write that redacts or retracts needs it.
	Declared []int64
}

// IndexesToLookUp lists the indexes at which a write needs the first message that is not retracted. It reads no others.
func IndexesToLookUp(requests []v1alpha1.Request) []int64 {
	var indexes []int64
	for _, request := range requests {
		for _, r := range request.Redact {
			indexes = append(indexes, ptr.Deref(r.Index, 0))
		}
		if request.Retract != nil {
			indexes = append(indexes, ptr.Deref(request.Retract.From, 0))
		}
	}
	return indexes
}

// Write appends what spec newly declares and then runs the requests, all or nothing.
// It also returns warnings for the writer.
func Write(in Input) (*v1alpha1.State, []string, error) {
	shared, err := journal.Begin(in.Input)
	if err != nil {
		return nil, nil, err
	}
	w := &write{Write: shared, messages: maps.Collect(maps.All(in.Messages)), declared: slices.Clip(in.Declared)}
	if in.HadMessages || len(in.Spec.Messages) > 0 {
		if err := w.declare(in.Spec.Messages); err != nil {
			return nil, nil, refusal.Under("spec", err)
		}
	}
	state, err := w.Run(Normalize, w.execute)
	return state, w.Warnings, err
}

type write struct {
	*journal.Write
	// messages holds those that were looked up or appended, as the requests so far have left them.
	messages map[int64]Message
	// declared lists, in order, the indexes of the messages that spec declares.
	declared []int64
}

// execute is the journal.Executor of a Transcript. However much a request changes, the sequence rises by one.
func (w *write) execute(request v1alpha1.Request) (effect journal.Effect, err error) {
	effect.Commit.Start = new(w.Next.Count)
	switch {
	case request.StartSegment != nil:
		err = w.startSegment(&effect, *request.StartSegment)
	case len(request.Redact) > 0:
		err = w.redact(&effect, request.Redact)
	case request.Retract != nil:
		err = refusal.Under("retract.from", w.retract(&effect, *request.Retract.From))
	default:
		err = w.append(&effect, request.Messages)
	}
	return effect, err
}

func (w *write) append(effect *journal.Effect, messages []v1alpha1.Message) error {
	effect.Commit.Messages, effect.Commit.Time.Time, effect.Count = messages, w.Now, int64(len(messages))
	appended, err := MessagesOf(effect.Commit)
	for _, m := range appended {
		effect.Steps = 1
		effect.Bytes += m.Entry().Size()
		w.messages[m.Index] = m
	}
	return err
}

func (w *write) startSegment(effect *journal.Effect, segment v1alpha1.StartSegment) error {
	state := w.Next
	if segment.At <= state.SegmentStart || segment.At >= state.Count {
		return refusal.Invalid("startSegment.at", "must be above %d, where the active segment starts, "+
			"and below %d, the number of messages", state.SegmentStart, state.Count)
	}
	state.SegmentStart = segment.At
	effect.Commit.StartSegment, effect.Steps, effect.Bytes = &segment, 1, SegmentEntry(segment.At).Size()
	return nil
}
