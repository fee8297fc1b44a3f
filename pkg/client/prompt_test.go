package client_test

import (
	"encoding/json"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestAPromptIsConvertedAndListsItsRepairs(t *testing.T) {
	t.Parallel()
	var capture client.Capture
	add := func(text string) {
		capture.Entries = append(capture.Entries, client.Entry{Message: &client.Message{Format: v1alpha1.FormatOpenAIChat, JSON: text}})
	}
	add(`{"role":"system","content":"Be brief."}`)
	add(`{"role":"user","content":[{"type":"text","text":"hi"}]}`)
	prompt, err := capture.Prompt(v1alpha1.FormatAnthropic)
	got, _ := json.Marshal(prompt)
	const want = `{"system":[{"type":"text","text":"Be brief."}],"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}

	add(`{"role":"tool","tool_call_id":"a","content":"42"}`)
	prompt, err = capture.Prompt(v1alpha1.FormatGemini)
	const request = `{"systemInstruction":{"parts":[{"text":"Be brief."}]},` +
		`"contents":[{"role":"user","parts":[{"text":"hi"}]},{"role":"user","parts":[{"text":"[result]\n42"}]}]}`
	if got := prompt.Request(v1alpha1.FormatGemini); err != nil || string(got) != request || len(prompt.Repairs) != 1 {
		t.Errorf("with a tool result: got %s, %v, %v", got, prompt.Repairs, err)
	}
}
