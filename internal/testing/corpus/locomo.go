package corpus

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// Dialogue is one conversation of LoCoMo (Maharana et al., 2024), with its questions of categories 1 to 4.
type Dialogue struct {
	// Observations are the statements that LoCoMo's authors had a model draw from the Turns.
	Turns, Observations []Passage
	Questions           []Question
}

// Passage is a text with the time of its sitting.
type Passage struct {
	Text string
	At   time.Time
	// Covers has the positions of the turns that it is, or that it cites.
	Covers []int
}

// Question has the positions of the turns that LoCoMo's authors give as evidence: at least one.
type Question struct {
	Text     string
	Evidence map[int]bool
}

// Recall is the share of the evidence that the passages at some positions cover.
func (q Question) Recall(passages []Passage, positions []int) float64 {
	found := map[int]bool{}
	for _, position := range positions {
		for _, turn := range passages[position].Covers {
			if q.Evidence[turn] {
				found[turn] = true
			}
		}
	}
	return float64(len(found)) / float64(len(q.Evidence))
}

// Dialogues returns the LoCoMo conversations of the test data.
func Dialogues(t testing.TB) []Dialogue {
	t.Helper()
	dialogues, err := ParseDialogues(Read(t, "locomo/locomo5.json"))
	if err != nil {
		t.Fatal(err)
	}
	return dialogues
}

// sample is a conversation as LoCoMo's file has it.
type sample struct {
	Conversation map[string]json.RawMessage
	// Observation holds, by sitting and speaker, pairs of a text and the ids of one turn or several.
	Observation map[string]map[string][][2]json.RawMessage
	QA          []struct {
		Question string
		Category int
		Evidence []string
	}
}

// ParseDialogues reads a file in LoCoMo's format.
func ParseDialogues(data []byte) ([]Dialogue, error) {
	var samples []sample
	if err := json.Unmarshal(data, &samples); err != nil {
		return nil, err
	}
	dialogues := make([]Dialogue, len(samples))
	for i, s := range samples {
		d, positions := &dialogues[i], map[string]int{}
		for n := 1; s.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
			if err := d.addSitting(s, fmt.Sprint("session_", n), positions); err != nil {
				return nil, fmt.Errorf("session_%d of conversation %d: %w", n, i+1, err)
			}
		}
		for _, qa := range s.QA {
			q := Question{Text: qa.Question, Evidence: map[int]bool{}}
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
	return dialogues, nil
}

var turnID = regexp.MustCompile(`D\d+:\d+`)

// addSitting also notes the position of each turn, by its id.
func (d *Dialogue) addSitting(s sample, name string, positions map[string]int) error {
	var turns []struct {
		Speaker, Text string
		ID            string `json:"dia_id"`
		Caption       string `json:"blip_caption"`
	}
	if err := json.Unmarshal(s.Conversation[name], &turns); err != nil {
		return err
	}
	at, err := time.Parse(`"3:04 pm on 2 January, 2006"`, string(s.Conversation[name+"_date_time"]))
	if err != nil {
		return err
	}
	for _, turn := range turns {
		positions[turn.ID] = len(d.Turns)
		text := strings.TrimSpace(turn.Speaker + ": " + turn.Text + " " + turn.Caption)
		d.Turns = append(d.Turns, Passage{text, at, []int{len(d.Turns)}})
	}
	bySpeaker := s.Observation[name+"_observation"]
	for _, speaker := range slices.Sorted(maps.Keys(bySpeaker)) {
		for _, pair := range bySpeaker[speaker] {
			observation := Passage{At: at}
			if err := json.Unmarshal(pair[0], &observation.Text); err != nil {
				return err
			}
			for _, id := range turnID.FindAllString(string(pair[1]), -1) {
				if position, found := positions[id]; found {
					observation.Covers = append(observation.Covers, position)
				}
			}
			d.Observations = append(d.Observations, observation)
		}
	}
	return nil
}
