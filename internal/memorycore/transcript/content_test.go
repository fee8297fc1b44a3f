package transcript_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

func inChat(text string) v1alpha1.Message {
	return v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: text}
}

func inResponses(text string) v1alpha1.Message {
	return v1alpha1.Message{Format: v1alpha1.FormatOpenAIResponses, JSON: text}
}

func inAnthropic(text string) v1alpha1.Message {
	return v1alpha1.Message{Format: v1alpha1.FormatAnthropic, JSON: text}
}

func TestDeriveFindsRoleTextAndCallIDs(t *testing.T) {
	for name, c := range map[string]struct {
		message        v1alpha1.Message
		role           v1alpha1.Role
		text           string
		calls, results []string
	}{
		"plain": {v1alpha1.Message{Role: "tool", Content: " a "}, "tool", " a ", nil, nil},
		"parts keep their order": {
			inChat(`{"role":"user","content":[{"type":"text","text":"see"},{"type":"image_url","image_url":{"url":"data:x"}},{"text":"th\u0061nks","type":"text"}]}`),
			"user", "see\nthanks", nil, nil,
		},
		"parallel calls with null content": {
			inChat(`{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}},
				{"id":"b","type":"custom","custom":{"name":"g","input":"ls"}}]}`),
			"assistant", "f({\"x\":1})\ng(ls)",
			[]string{"a", "b"},
			nil,
		},
		"chat result":        {inChat(`{"role":"tool","name":"f","tool_call_id":"a","content":"42"}`), "tool", "42", nil, []string{"a"}},
		"older function":     {inChat(`{"role":"function","name":"f","content":"42"}`), "tool", "42", nil, []string{"function:f"}},
		"unexpected types":   {inChat(`{"role":"critic","content":7,"tool_calls":{"id":1},"refusal":"no"}`), "critic", "no", nil, nil},
		"responses call":     {inResponses(`{"type":"function_call","id":"fc","call_id":"a","name":"f","arguments":"{}"}`), "assistant", "f({})", []string{"a"}, nil},
		"responses result":   {inResponses(`{"type":"function_call_output","call_id":"a","output":[{"type":"input_text","text":"42"}]}`), "tool", "42", nil, []string{"a"}},
		"responses approval": {inResponses(`{"type":"mcp_approval_response","approval_request_id":"a","approve":true}`), "tool", "", nil, []string{"a"}},
		"generated image":    {inResponses(`{"type":"image_generation_call","id":"i","result":"AAAA"}`), "assistant", "", nil, nil},
		"hosted tool": {
			inResponses(`{"type":"web_search_call","id":"w","status":"completed","action":{"type":"search","query":"tides"}}`),
			"assistant", "web_search_call()\ntides", nil, nil,
		},
		"reasoning": {
			inResponses(`{"type":"reasoning","id":"r","encrypted_content":"AAAA","summary":[{"type":"summary_text","text":"hm"}]}`),
			"assistant", "hm", nil, nil,
		},
		"thinking and a call": {
			inAnthropic(`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"AAAA"},{"type":"tool_use","id":"a","name":"f","input":{"n":12345678901234567890}}]}`),
			"assistant", "hm\nf({\"n\":12345678901234567890})",
			[]string{"a"},
			nil,
		},
		"result in a user message": {
			inAnthropic(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"42"},{"type":"image","source":{"type":"base64","data":"AAAA"}}]},{"type":"text","text":"go on"}]}`),
			"user", "42\ngo on", nil,
			[]string{"a"},
		},
		"document as text": {
			inAnthropic(`{"role":"user","content":[{"type":"document","title":"Terms","source":{"type":"text","media_type":"text/plain","data":"No refunds."}}]}`),
			"user", "Terms\nNo refunds.", nil, nil,
		},
	} {
		got := transcript.Derive(c.message)
		if got.Role != c.role || got.Text() != c.text || !slices.Equal(got.Calls(), c.calls) || !slices.Equal(got.Results(), c.results) {
			t.Errorf("%s: got role %q, text %q, calls %q, results %q", name, got.Role, got.Text(), got.Calls(), got.Results())
		}
	}
}

func TestRecordedMessagesHaveARoleAndNoEncodedDataInTheirText(t *testing.T) {
	encoded := regexp.MustCompile(`[A-Za-z0-9+/_-]{200}`)
	for _, chat := range corpus.Chats(t) {
		for i, m := range chat.Messages {
			content := transcript.Derive(m)
			if !slices.Contains([]v1alpha1.Role{"user", "assistant", "system", "tool"}, content.Role) {
				t.Errorf("%s, message %d: role %q", chat.Name, i, content.Role)
			}
			if found := encoded.FindString(content.Text()); found != "" {
				t.Errorf("%s, message %d: text holds %s", chat.Name, i, found)
			}
		}
	}
}
