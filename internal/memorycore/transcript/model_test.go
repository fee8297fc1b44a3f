package transcript_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var chat = v1alpha1.Subject{Kind: v1alpha1.KindTranscript, Name: "chat", ID: "0193a000-0000-7000-8000-000000000000"}

// contentOf reads a state that was never folded. Bytes includes what is retracted, as the state's number does.
func contentOf(state *v1alpha1.State) (messages []transcript.Message, bytes int64, _ error) {
	entries, err := transcript.Entries(state.Journal)
	for _, entry := range journal.Latest(entries) {
		bytes += entry.Size()
		retracted := slices.ContainsFunc(transcript.Retractions(state.Journal), func(s journal.Span) bool { return s.Holds(entry.Key) })
		if strings.HasPrefix(entry.Key, transcript.MessagePrefix) && !retracted && err == nil {
			var m transcript.Message
			m, err = transcript.ParseMessage(entry)
			messages = append(messages, m)
		}
	}
	return messages, bytes, err
}

// writeTo drives the core as the webhook does, and gives it only the messages that it asks for.
func writeTo(state *v1alpha1.State, declared []v1alpha1.Message, had bool, requests ...v1alpha1.Request) (*v1alpha1.State, error) {
	in := transcript.Input{
		Input: journal.Input{Subject: chat, State: state, Requests: requests, Now: time.Unix(1e9, 5), MaxEntityBytes: 1 << 30},
		Spec:  v1alpha1.TranscriptSpec{Messages: declared}, HadMessages: had, Messages: map[int64]transcript.Message{},
	}
	all, _, err := contentOf(state)
	if err != nil {
		return nil, err
	}
	for _, index := range transcript.IndexesToLookUp(requests) {
		if at := slices.IndexFunc(all, func(m transcript.Message) bool { return m.Index >= index }); at >= 0 {
			in.Messages[all[at].Index] = all[at]
		}
	}
	in.Declared, _ = transcript.DeclaredIndexes(state, in.Spec, func(yield func(transcript.Message, error) bool) {
		for i := 0; i < len(all) && yield(all[i], nil); i++ {
			continue
		}
	})
	next, _, err := transcript.Write(in)
	return next, err
}

// model is a Transcript as one list, with nil for each retracted message.
type model struct {
	messages         []*v1alpha1.Message
	declared         []int64
	sequence, active int64
}

var blankText = v1alpha1.Message{Role: "user", Content: " "}

func (m *model) run(r v1alpha1.Request) v1alpha1.Reason {
	before, count := slices.Clone(m.messages), int64(len(m.messages))
	m.messages = slices.Clone(m.messages)
	for _, message := range r.Messages {
		m.messages = append(m.messages, &message)
	}
	if s := r.StartSegment; s != nil {
		if s.At <= m.active || s.At >= count {
			return v1alpha1.ReasonInvalid
		}
		m.active, m.sequence = s.At, m.sequence+1
	}
	if r.Retract != nil {
		if *r.Retract.From > count {
			return v1alpha1.ReasonTargetNotFound
		} else if slices.ContainsFunc(m.declared, func(index int64) bool { return index >= *r.Retract.From }) {
			return v1alpha1.ReasonDeclared
		}
		clear(m.messages[*r.Retract.From:])
	}
	for _, redaction := range r.Redact {
		if reason := m.redact(*redaction.Index, redaction.Message); reason != "" {
			return reason
		}
	}
	if !cmp.Equal(before, m.messages, cmpopts.EquateEmpty()) {
		m.sequence++
	}
	return ""
}

func (m *model) redact(index int64, replacement *v1alpha1.Message) v1alpha1.Reason {
	switch {
	case index >= int64(len(m.messages)) || m.messages[index] == nil:
		return v1alpha1.ReasonTargetNotFound
	case slices.Contains(m.declared, index):
		return v1alpha1.ReasonDeclared
	}
	old := m.messages[index]
	next := v1alpha1.Message{Role: old.Role, Content: "[redacted]"}
	switch {
	case replacement != nil && replacement.Role != old.Role:
		return v1alpha1.ReasonInvalid
	case replacement != nil:
		next = *replacement
	case old.Format == v1alpha1.FormatOpenAIChat:
		next = v1alpha1.Message{Format: old.Format, JSON: `{"role":"assistant","content":"[redacted]"}`}
	case old.Format != "":
		next = v1alpha1.Message{Format: old.Format, JSON: `{"type":"reasoning","summary":[]}`}
	}
	next.At, next.Redacted = old.At, true
	m.messages[index] = &next
	return ""
}

func (m *model) draw(t *rapid.T) v1alpha1.Request {
	indexes := rapid.Int64Range(0, int64(len(m.messages))+1)
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		return v1alpha1.Request{StartSegment: &v1alpha1.StartSegment{At: indexes.Draw(t, "at")}}
	case 1:
		return v1alpha1.Request{Retract: &v1alpha1.Retraction{From: new(indexes.Draw(t, "from"))}}
	case 2:
		var r v1alpha1.Request
		for _, index := range rapid.SliceOfNDistinct(indexes, 1, 2, rapid.ID).Draw(t, "indexes") {
			replacement := rapid.SampledFrom([]*v1alpha1.Message{nil, nil, {Role: "user", Content: "b", Metadata: `[null]`}}).Draw(t, "replacement")
			r.Redact = append(r.Redact, v1alpha1.Redaction{Index: &index, Message: replacement})
		}
		return r
	}
	return v1alpha1.Request{Messages: rapid.SliceOfN(rapid.SampledFrom([]v1alpha1.Message{
		{Role: "user", Content: "a"},
		{Role: "user", Content: "\x7f", Metadata: "{\"a\":\"\x7f\",\"z\":-0}"},
		{Role: "tool", Content: " <a>\n", At: value.Timestamp(time.Unix(5, 0)), Metadata: `{"n":1}`},
		{Format: "openai-chat", JSON: `{"role":"assistant", "content":null,"z":1.0,"a":-0}`},
		{Format: "openai-responses", JSON: `{"type":"reasoning"}`},
		blankText,
	}), 0, 3).Draw(t, "batch")}
}

func TestATranscriptAgreesWithANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state, m := journal.NewState(chat), model{}
		var declared []v1alpha1.Message
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				next, want := m, v1alpha1.Reason("")
				dropped := min(len(declared), rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, 1}).Draw(t, "dropped"))
				spec := slices.Clone(declared[:len(declared)-dropped])
				if dropped > 0 {
					want = v1alpha1.ReasonInvalid
				} else if rapid.IntRange(0, 9).Draw(t, "declare") == 9 {
					spec = append(spec, v1alpha1.Message{Role: "user", Content: fmt.Sprint("declared ", len(spec))})
					next.declared = append(slices.Clip(m.declared), int64(len(m.messages)))
					next.run(v1alpha1.Request{Messages: spec[len(declared):]})
				}
				var requests []v1alpha1.Request
				for range rapid.IntRange(1, 3).Draw(t, "requests") {
					r := next.draw(t)
					if requests = append(requests, r); want == "" && slices.Contains(r.Messages, blankText) {
						want = v1alpha1.ReasonInvalid
					} else if want == "" {
						want = next.run(r)
					}
				}
				if after, err := writeTo(state, spec, len(declared) > 0, requests...); want == "" && err == nil {
					state, m, declared = after, next, spec
				} else if !refusal.Is(err, want) {
					t.Fatalf("got %v, want %q", err, want)
				}
			},
			"": func(t *rapid.T) {
				stored, bytes, err := contentOf(state)
				got := make([]*v1alpha1.Message, state.Count)
				for _, message := range stored {
					got[message.Index] = &message.Message
				}
				diff := cmp.Diff(m.messages, got, cmpopts.EquateEmpty())
				if err != nil || diff != "" || state.Sequence != m.sequence || state.SegmentStart != m.active || state.Bytes != bytes {
					t.Fatalf("got %v and %+v, want the sequence %d and a segment from %d: %s", err, state, m.sequence, m.active, diff)
				}
			},
		})
	})
}
