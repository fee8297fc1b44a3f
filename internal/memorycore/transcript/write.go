package transcript

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Input is everything that a write to a Transcript depends on.
type Input struct {
	journal.Input
	Spec v1alpha1.TranscriptSpec
	// HadMessages says whether spec declared messages before this write. One restored from an
	// export remembers what was declared but has no spec, until its manifest is applied again.
	HadMessages bool
}

// Write appends what spec newly declares and then runs the requests, all or nothing.
func Write(in Input) (*v1alpha1.State, error) {
	shared, err := journal.Begin(in.Input)
	if err != nil {
		return nil, err
	}
	w := write{shared}
	if in.HadMessages || len(in.Spec.Messages) > 0 {
		if err := w.declare(in.Spec.Messages); err != nil {
			return nil, refusal.Under("spec", err)
		}
	}
	return w.Run(Normalize, w.execute)
}

// Normalize checks the parts of a request that are particular to a Transcript,
// and puts its messages in their stored form.
func Normalize(request v1alpha1.Request) (v1alpha1.Request, error) {
	if len(request.Changes) > 0 || request.ContentContract != nil {
		return request, refusal.Invalid("",
			"a Transcript takes messages or startSegment, not changes or contentContract")
	}
	if len(request.Messages) > 0 && request.StartSegment != nil {
		return request, refusal.Invalid("", "give messages and startSegment in two requests; one write can carry both")
	}
	var err error
	request.Messages, err = encodeAll(request.Messages, Decode)
	return request, err
}

type decoder func(v1alpha1.Message) (v1alpha1.Message, error)

func encodeAll(messages []v1alpha1.Message, decode decoder) ([]v1alpha1.Message, error) {
	if err := journal.CheckBatch("messages", len(messages)); err != nil {
		return nil, err
	}
	var encoded []v1alpha1.Message
	for i, m := range messages {
		decoded, err := decode(m)
		if err != nil {
			return nil, refusal.At("messages", i, err)
		}
		encoded = append(encoded, Encode(decoded))
	}
	return encoded, nil
}

type write struct{ *journal.Write }

// execute is the journal.Executor of a Transcript.
func (w write) execute(request v1alpha1.Request) (journal.Effect, error) {
	state := w.Next
	commit := v1alpha1.Commit{Start: new(state.Count), Messages: request.Messages, StartSegment: request.StartSegment}
	effect := journal.Effect{Commit: commit, Count: int64(len(request.Messages))}
	if segment := request.StartSegment; segment != nil {
		if segment.At <= state.SegmentStart || segment.At >= state.Count {
			return effect, refusal.Invalid("startSegment.at", "must be above %d, where the active segment starts, "+
				"and below %d, the number of messages", state.SegmentStart, state.Count)
		}
		state.SegmentStart = segment.At
	}
	// The bytes are those of the entries that a fold will make. However many there are, the sequence rises by one.
	effect.Commit.Time.Time = w.Now.Truncate(time.Second)
	entries, err := Entries([]v1alpha1.Commit{effect.Commit})
	for _, entry := range entries {
		effect.Steps = 1
		effect.Bytes += entry.Size()
	}
	return effect, err
}

// declare appends the entries of spec.messages that the state has not seen.
func (w write) declare(declared []v1alpha1.Message) error {
	messages, err := encodeAll(declared, DecodeDeclared)
	if err != nil {
		return err
	}
	digest := func(messages []v1alpha1.Message) string { return value.Digest(value.Marshal(messages)) }
	seen := 0
	if before := w.Next.DeclaredMessages; before != nil {
		seen = int(before.Count)
		if seen < 0 || seen > len(messages) || digest(messages[:seen]) != before.Digest {
			return refusal.Invalid("messages", "may only grow: its first %d entries are already in the transcript, "+
				"and one was edited, moved or removed. Put them back, and add a correction at the end", seen)
		}
	}
	if seen == len(messages) {
		return nil
	}
	effect, err := w.execute(v1alpha1.Request{Messages: messages[seen:]})
	if err != nil {
		return err
	}
	w.Next.DeclaredMessages = &v1alpha1.DeclaredMessages{Count: int32(len(messages)), Digest: digest(messages)}
	return w.Commit(effect)
}
