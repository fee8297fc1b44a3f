package corpus

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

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
