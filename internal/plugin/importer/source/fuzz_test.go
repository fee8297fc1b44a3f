package source

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// FuzzParse holds that each reader either refuses a file, or gives entries that the webhook would take unchanged,
// and that every provider's request can be rendered from them.
func FuzzParse(f *testing.F) {
	for _, file := range goodFiles {
		f.Add(file.text, false)
	}
	for _, file := range badFiles {
		f.Add(file.text, true)
	}
	for name := range samples {
		f.Add(sample(f, name), false)
	}
	for _, file := range untidyFiles {
		f.Add(file.text, true)
	}
	f.Fuzz(func(t *testing.T, text string, skip bool) {
		for _, format := range []Format{"", markdown.format, csvTable.format} {
			if file, err := Parse(strings.NewReader(text), ofMemories, Options{Format: format, SkipInvalid: skip}); err == nil {
				checkMemories(t, file.Memories)
			}
		}
		if file, err := Parse(strings.NewReader(text), ofTranscript, Options{SkipInvalid: skip}); err == nil {
			for _, c := range file.Conversations {
				checkConversation(t, c)
			}
		}
	})
}

func checkMemories(t *testing.T, found []Memory) {
	if len(found) == 0 {
		t.Error("accepted without an entry")
	}
	for _, m := range found {
		change := v1alpha1.Change{Action: v1alpha1.ActionCreate, Key: m.Key, Value: new(m.Value.Encode())}
		request, err := memories.Normalize(v1alpha1.Request{Changes: []v1alpha1.Change{change}})
		if _, badTime := value.CheckAt(value.Timestamp(m.At)); err != nil || badTime != nil || !cmp.Equal(request.Changes[0], change) {
			t.Errorf("%+v at %v became %+v, %v", change, m.At, request.Changes, err)
		}
	}
}

func checkConversation(t *testing.T, c *Conversation) {
	if len(c.Messages) == 0 {
		t.Error("accepted an empty conversation")
	}
	for _, m := range c.Messages {
		stored, err := transcript.Decode(transcript.Encode(m.Message))
		if err != nil || MessageDigest(stored) != MessageDigest(m.Message) {
			t.Errorf("%+v became %+v, %v", m, stored, err)
		}
		if short, _ := tokens.Clip(m.Message, 16); short.JSON != "" && value.Check([]byte(short.JSON)) != nil {
			t.Errorf("%s was clipped to %s", m.JSON, short.JSON)
		}
	}
	for _, format := range transcript.Formats {
		prompt, err := render.Request(format, entriesOf(c), render.Options{})
		if err != nil || !json.Valid([]byte(value.Marshal(prompt.Body(format)))) {
			t.Errorf("as %s: %v", format, err)
		}
	}
}
