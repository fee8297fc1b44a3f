package transcript_test

import (
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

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
		"format: must be one of":    {Format: "bedrock", JSON: `{"role":"user"}`},
		"a list of parts":           {Format: "gemini", JSON: `{"role":"user"}`},
		"either role and content":   {Role: "user", Format: "anthropic", JSON: `{"role":"user"}`},
		"json: not valid JSON":      {Format: "anthropic", JSON: `{"role":"user"`},
		"must be an object with a":  {Format: "openai-chat", JSON: `[{"role":"user"}]`},
		"with a role or a type":     {Format: "openai-responses", JSON: `{"id":"x"}`},
		"just a role and content":   {JSON: `{"role":"assistant","content":"x","tool_calls":[]}`},
		"metadata: not valid JSON":  {Role: "user", Content: "x", Metadata: `{"a":`},
		"give one or the other":     {Role: "user", Content: "x", Metadata: `1`, MetadataJSON: `1`},
		"content: is not valid UTF": {Role: "user", Content: "\xff"},
	} {
		if _, err := transcript.Decode(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", m, err, want)
		}
	}
}
