package transcript_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

var chat = v1alpha1.Subject{Kind: v1alpha1.KindTranscript, Name: "chat", ID: "0193a000-0000-7000-8000-000000000000"}

func writeTo(state *v1alpha1.State, declared []v1alpha1.Message, had bool, requests ...v1alpha1.Request) (*v1alpha1.State, error) {
	return transcript.Write(transcript.Input{
		Input: journal.Input{Subject: chat, State: state, Requests: requests, Now: time.Unix(1e9, 5), MaxEntityBytes: 1 << 30},
		Spec:  v1alpha1.TranscriptSpec{Messages: declared}, HadMessages: had,
	})
}

func TestATranscriptAgreesWithANaiveModel(t *testing.T) {
	blank := v1alpha1.Message{Role: "user", Content: " "}
	portable := []v1alpha1.Message{
		{Role: "user", Content: "a"},
		{Role: "tool", Content: " <a>\n"},
		{Format: "openai-chat", JSON: `{"role":"assistant", "content":null,"z":1.0,"a":-0}`},
		{Format: "openai-responses", JSON: `{"type":"reasoning"}`},
	}
	appended := rapid.SampledFrom(append([]v1alpha1.Message{blank, {Role: "user", Content: "\x7f"}}, portable...))
	rapid.Check(t, func(t *rapid.T) {
		state := journal.NewState(chat)
		var want, declared []v1alpha1.Message
		var sequence, active int64
		step := func(t *rapid.T, valid bool, spec, added []v1alpha1.Message, requests ...v1alpha1.Request) {
			next, err := writeTo(state, spec, len(declared) > 0, requests...)
			if valid != (err == nil) || !valid && !refusal.Is(err, v1alpha1.ReasonInvalid) {
				t.Fatalf("got %v for a write that is valid: %t", err, valid)
			}
			if valid {
				state, declared, want = next, spec, append(want, added...)
				sequence += int64(min(len(added), 1))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				batch := rapid.SliceOfN(appended, 0, 3).Draw(t, "batch")
				step(t, !slices.Contains(batch, blank), declared, batch, v1alpha1.Request{Messages: batch})
			},
			"declare": func(t *rapid.T) {
				kept := declared[:max(0, len(declared)-rapid.IntRange(0, 1).Draw(t, "dropped"))]
				spec := slices.Concat(kept, rapid.SliceOfN(rapid.SampledFrom(portable), 0, 2).Draw(t, "more"))
				shared := min(len(spec), len(declared))
				step(t, slices.Equal(spec[:shared], declared), spec, spec[shared:])
			},
			"segment": func(t *rapid.T) {
				at := rapid.Int64Range(active-1, int64(len(want))+1).Draw(t, "at")
				inside := active < at && at < int64(len(want))
				if step(t, inside, declared, nil, v1alpha1.Request{StartSegment: &v1alpha1.StartSegment{At: at}}); inside {
					active, sequence = at, sequence+1
				}
			},
			"": func(t *rapid.T) {
				entries, err := transcript.Entries(state.Journal)
				var got []v1alpha1.Message
				var bytes int64
				for _, entry := range journal.Latest(entries) {
					if bytes += entry.Size(); strings.HasPrefix(entry.Key, transcript.MessagePrefix) {
						m, err := transcript.ParseMessage(entry)
						if err != nil || m.Index != int64(len(got)) {
							t.Fatalf("message %d is %+v, %v", len(got), m, err)
						}
						got = append(got, m.Message)
					}
				}
				if err != nil || !slices.Equal(got, want) || state.Count != int64(len(want)) ||
					state.Sequence != sequence || state.SegmentStart != active || state.Bytes != bytes {
					t.Fatalf("got %q, %v and %+v; want %q at %d from %d", got, err, state, want, sequence, active)
				}
			},
		})
	})
}

func TestATranscriptRestoredWithoutItsSpecDoesNotAppendItsManifestAgain(t *testing.T) {
	declared := []v1alpha1.Message{{Role: "system", Content: "Be brief."}}
	state, err := writeTo(journal.NewState(chat), declared, false)
	if err == nil {
		state, err = writeTo(state, nil, false, v1alpha1.Request{Messages: []v1alpha1.Message{{Role: "user", Content: "hi"}}})
	}
	if err == nil {
		state, err = writeTo(state, declared, false)
	}
	if err != nil || state.Count != 2 {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestMalformedMessagesAreRefusedWithTheCause(t *testing.T) {
	for want, m := range map[string]v1alpha1.Message{
		"role: must be one of":      {Role: "bot", Content: "x"},
		"format: must be one of":    {Format: "gemini", JSON: `{"role":"user"}`},
		"either role and content":   {Role: "user", Format: "anthropic", JSON: `{"role":"user"}`},
		"json: not valid JSON":      {Format: "anthropic", JSON: `{"role":"user"`},
		"must be an object with a":  {Format: "openai-chat", JSON: `[{"role":"user"}]`},
		"with a role or a type":     {Format: "openai-responses", JSON: `{"id":"x"}`},
		"just a role and content":   {JSON: `{"role":"assistant","content":"x","tool_calls":[]}`},
		"content: is not valid UTF": {Role: "user", Content: "\xff"},
	} {
		if _, err := transcript.Decode(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", m, err, want)
		}
	}
}
