// Package corpus reads, for tests, the public data sets in the folder that MNEMO_TEST_DATA names.
package corpus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Path returns a path below that folder, and skips the test if there is no data.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	dir := os.Getenv("MNEMO_TEST_DATA")
	if dir == "" {
		t.Skip("MNEMO_TEST_DATA is not set, and this test needs real data")
	}
	return filepath.Join(dir, filepath.Join(elements...))
}

// Read returns the file at Path.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Chat is a recorded conversation with a provider. Anthropic's system parameter is its first message.
type Chat struct {
	Name     string
	Format   v1alpha1.Format
	Messages []v1alpha1.Message
}

// Chats returns the conversations of all three formats.
func Chats(t testing.TB) []Chat {
	t.Helper()
	var chats []Chat
	files := []string{
		"openai-chat.tau-airline", "openai-chat.pydantic-ai", "openai-responses.pydantic-ai", "anthropic.pydantic-ai",
	}
	for _, file := range files {
		format, _, _ := strings.Cut(file, ".")
		for i, line := range slices.Collect(bytes.Lines(Read(t, "chat/"+file+".jsonl"))) {
			var request struct {
				System          json.RawMessage
				Messages, Input []json.RawMessage
			}
			if err := json.Unmarshal(line, &request); err != nil {
				t.Fatal(err)
			}
			if request.System != nil {
				system := fmt.Appendf(nil, `{"role":"system","content":%s}`, request.System)
				request.Messages = slices.Insert(request.Messages, 0, system)
			}
			chat := Chat{Name: fmt.Sprintf("%s:%d", file, i+1), Format: v1alpha1.Format(format)}
			for _, m := range slices.Concat(request.Messages, request.Input) {
				chat.Messages = append(chat.Messages, v1alpha1.Message{Format: chat.Format, JSON: string(m)})
			}
			chats = append(chats, chat)
		}
	}
	return chats
}

// Dialogue is one conversation of LoCoMo (Maharana et al., 2024), with its questions of categories 1 to 4.
type Dialogue struct {
	Turns     []string
	Questions []Question
}

// Question has the positions of the turns that LoCoMo's authors give as evidence: at least one.
type Question struct {
	Text     string
	Evidence map[int64]bool
}

// Dialogues returns the LoCoMo conversations.
func Dialogues(t testing.TB) []Dialogue {
	t.Helper()
	var samples []struct {
		Conversation map[string]json.RawMessage
		QA           []struct {
			Question string
			Category int
			Evidence []string
		}
	}
	if err := json.Unmarshal(Read(t, "locomo/locomo5.json"), &samples); err != nil {
		t.Fatal(err)
	}
	dialogues := make([]Dialogue, len(samples))
	for i, sample := range samples {
		d, positions := &dialogues[i], map[string]int64{}
		for n := 1; sample.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
			var turns []struct {
				Speaker, Text string
				ID            string `json:"dia_id"`
				Caption       string `json:"blip_caption"`
			}
			if err := json.Unmarshal(sample.Conversation[fmt.Sprint("session_", n)], &turns); err != nil {
				t.Fatal(err)
			}
			for _, turn := range turns {
				positions[turn.ID] = int64(len(d.Turns))
				d.Turns = append(d.Turns, strings.TrimSpace(turn.Speaker+": "+turn.Text+" "+turn.Caption))
			}
		}
		for _, qa := range sample.QA {
			q := Question{Text: qa.Question, Evidence: map[int64]bool{}}
			for _, id := range qa.Evidence {
				if position, found := positions[id]; found {
					q.Evidence[position] = true
				}
			}
			if qa.Category <= 4 && len(q.Evidence) > 0 {
				d.Questions = append(d.Questions, q)
			}
		}
	}
	return dialogues
}
