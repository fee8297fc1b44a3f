package transcript_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func inFormat(format v1alpha1.Format, text string) v1alpha1.Message {
	return v1alpha1.Message{Format: format, JSON: text}
}

func TestARedactionKeepsOnlyTheRoleAndTheToolIds(t *testing.T) {
	for _, c := range [][3]string{
		{"openai-chat", `{"role":"user","name":"zoe","content":[{"type":"text","text":"x"}],"new":"x"}`, `{"role":"user","content":"[redacted]"}`},
		{"openai-chat", `{"role":"tool","tool_call_id":"c","content":"x"}`, `{"role":"tool","tool_call_id":"c","content":"[redacted]"}`},
		{
			"openai-chat", `{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"pay","arguments":"{\"x\":1}"}}]}`,
			`{"role":"assistant","content":"[redacted]","tool_calls":[{"id":"c","type":"function","function":{"name":"pay","arguments":"{}"}}]}`,
		},
		{
			"anthropic", `{"role":"assistant","content":[{"type":"thinking","thinking":"x","signature":"s"},{"type":"tool_use","id":"c","name":"pay","input":{"x":1}}]}`,
			`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"pay","input":{}}]}`,
		},
		{
			"anthropic", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"x"}]},{"type":"text","text":"x"}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"[redacted]"}]}`,
		},
		{"openai-responses", `{"type":"reasoning","id":"r","summary":[{"text":"x"}],"encrypted_content":"x"}`, `{"type":"reasoning","id":"r","summary":[]}`},
		{"openai-responses", `{"type":"compaction","id":"c","encrypted_content":"x"}`, `{"role":"assistant","content":"[redacted]"}`},
		{"openai-responses", `{"type":"function_call_output","call_id":"c","output":"x"}`, `{"type":"function_call_output","call_id":"c","output":"[redacted]"}`},
	} {
		m := inFormat(v1alpha1.Format(c[0]), c[1])
		m.Metadata = `"x"`
		if got := transcript.Blank(m); got != (v1alpha1.Message{Format: m.Format, JSON: c[2], Redacted: true}) || transcript.Blank(got) != got {
			t.Errorf("%s became %+v", c[1], got)
		}
	}
}

func TestAReplacementCannotChangeAToolGroupOrUndoAnotherRedaction(t *testing.T) {
	result := func(id string) v1alpha1.Message {
		return inFormat("openai-chat", `{"role":"tool","tool_call_id":"`+id+`","content":"x"}`)
	}
	state, _ := writeTo(journal.NewState(chat), nil, false, v1alpha1.Request{Messages: []v1alpha1.Message{result("c")}})
	redacting := func(ifMatch string, m *v1alpha1.Message) v1alpha1.Request {
		return v1alpha1.Request{Redact: []v1alpha1.Redaction{{Index: new(int64(0)), Message: m, IfMatch: ifMatch}}}
	}
	for want, m := range map[string]v1alpha1.Message{
		"under the same ids":         result("other"),
		"the tool calls and results": {Role: "tool", Content: "x"},
		"the role of the original":   {Role: "user", Content: "x"},
		"the format of the original": inFormat("openai-responses", `{"type":"function_call_output","call_id":"c","output":"x"}`),
	} {
		if _, err := writeTo(state, nil, false, redacting("", &m)); !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", m, err, want)
		}
	}
	stored, _, _ := contentOf(state)
	if _, err := writeTo(state, nil, false, redacting(stored[0].ETag(), nil), redacting(stored[0].ETag(), new(result("c")))); !refusal.Is(err, v1alpha1.ReasonBasisConflict) || !strings.HasPrefix(err.Error(), "requests[1]") {
		t.Errorf("a stale replacement gave %v", err)
	}
}

func TestAMatchGoesFromEveryPlaceThatHasIt(t *testing.T) {
	for _, c := range []struct{ match, format, before, after string }{
		{"4111", "openai-chat", `{"role":"user", "content":"card 4111, or 4111?"}`, `{"role":"user","content":"card [redacted], or [redacted]?"}`},
		{"Zoë/x", "openai-chat", `{"role":"user","content":"Zo\u00EB\/x!"}`, `{"role":"user","content":"[redacted]!"}`},
		{
			"4111", "openai-responses", `{"type":"function_call","call_id":"c4111","name":"pay","arguments":"{\"card\":4111,\"n\":1.10}"}`,
			`{"type":"function_call","call_id":"c4111","name":"pay","arguments":"{\"card\":\"[redacted]\",\"n\":1.10}"}`,
		},
		{
			"😀", "openai-chat", `{"role":"tool","tool_call_id":"c","content":"log: {\"a\":\"\\ud83d\\ude00\""}`,
			`{"role":"tool","tool_call_id":"c","content":"log: {\"a\":\"[redacted]\""}`,
		},
		{
			"zoe", "anthropic", `{"role":"assistant","content":[{"type":"thinking","thinking":"zoe","signature":"s"},{"type":"tool_use","id":"c","name":"f","input":{"zoe":{"id":"zoe"}}}]}`,
			`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{"[redacted]":{"id":"[redacted]"}}}]}`,
		},
		{"red", "openai-chat", `{"role":"user","content":"[redacted] red"}`, `{"role":"user","content":"[redacted] [redacted]"}`},
		{
			"Z9", "openai-chat", `{"role":"user","own":{"id":"Z9","type":"Z9","data":"Z9"},"content":[{"url":"data:text/plain,Z9"},{"url":"data:image/png;base64,Z9"}]}`,
			`{"role":"user","own":{"id":"[redacted]","type":"[redacted]","data":"[redacted]"},"content":[{"url":"data:text/plain,[redacted]"},{"url":"data:image/png;base64,Z9"}]}`,
		},
		{
			"z", "anthropic", `{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{"z":1,"[redacted]":2}}]}`,
			`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{"[redacted]0":1,"[redacted]":2}}]}`,
		},
		// Where a part cannot go, everything does.
		{"zoe", "openai-responses", `{"type":"reasoning","summary":[{"type":"summary_text","text":"zoe"}],"encrypted_content":"AAAA"}`, ""},
	} {
		matcher, _ := transcript.NewMatcher(c.match)
		got, found := matcher.Without(inFormat(v1alpha1.Format(c.format), c.before))
		if !found || (got == nil) != (c.after == "") || got != nil && got.JSON != c.after {
			t.Errorf("%s without %q is %+v, %t", c.before, c.match, got, found)
		}
	}
	matcher, _ := transcript.NewMatcher("user")
	if got, found := matcher.Without(inFormat("anthropic", `{"role":"user", "content":[{"type":"server_tool_use","id":"user","name":"browser_user"}]}`)); found {
		t.Errorf("a keyword was taken for text: %+v", got)
	}
}

// holds reports whether text has a match, as it is or after decoding it as JSON any number of times.
func holds(v any, match string) bool {
	switch v := v.(type) {
	case string:
		var inner any
		if json.Unmarshal([]byte(v), &inner) == nil && inner != nil {
			return holds(inner, match)
		}
		return strings.Contains(v, match)
	case []any:
		return slices.ContainsFunc(v, func(element any) bool { return holds(element, match) })
	case map[string]any:
		for name, member := range v {
			if holds(name, match) || holds(member, match) {
				return true
			}
		}
	}
	return false
}

func TestAMatchGoesHoweverOftenItWasEncoded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		match := "Q" + rapid.StringOfN(rapid.RuneFrom([]rune("Z7 \"\\/\n\t<é😀\u007f,:")), 0, 6, -1).Draw(t, "match") + "Q"
		text := "keep " + match + " too"
		for range rapid.IntRange(0, 3).Draw(t, "encodings") {
			encoded, _ := json.Marshal(map[string]any{"k": []string{text}})
			text = string(encoded)
		}
		m, err := transcript.Decode(rapid.SampledFrom([]v1alpha1.Message{
			{Role: "user", Content: text},
			{Role: "user", Content: "x", MetadataJSON: value.Marshal([]string{text})},
			inFormat("openai-chat", `{"role":"tool","tool_call_id":"c","content":`+value.Marshal(text)+`}`),
		}).Draw(t, "message"))
		matcher, _ := transcript.NewMatcher(match)
		got, found := matcher.Without(m)
		if err != nil || !found || got == nil {
			t.Fatalf("%+v gave %v, %t, %v", m, got, found, err)
		}
		if left := []any{got.Content, got.JSON, string(got.Metadata)}; holds(left, "Q") || !holds(left, "keep [redacted] too") {
			t.Fatalf("%+v became %+v", m, *got)
		}
	})
}
