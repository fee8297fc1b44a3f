package view_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

// wire is a message or a block of any provider, as far as their rules for a request concern it.
type wire struct {
	Type, Role, ID, Name string
	Text, Arguments      *string
	CallID               string `json:"call_id"`
	ToolCallID           string `json:"tool_call_id"`
	ToolUseID            string `json:"tool_use_id"`
	ToolCalls            []wire `json:"tool_calls"`
	Function             *wire
	Content, Input       json.RawMessage
	Output, Summary      json.RawMessage
}

// step is what one message means for those rules.
type step struct {
	calls, results    []string
	reasoning, output bool
	faults            []string
}

// stepOf reads the providers' JSON itself, so that it shares no mistake with the code it checks.
func stepOf(text []byte) (s step) {
	var m wire
	var blocks []wire
	unless := func(valid bool, fault string) {
		if !valid {
			s.faults = append(s.faults, fault)
		}
	}
	unless(json.Unmarshal(text, &m) == nil, "not a message")
	_ = json.Unmarshal(m.Content, &blocks) // content that is a string has no blocks
	unless(m.Role == "" || m.Role == "tool" && m.Content != nil || len(m.ToolCalls) > 0 || !slices.Contains([]string{"", "null", `""`, "[]"}, string(m.Content)), "no content")
	for _, block := range blocks {
		unless(!strings.HasSuffix(block.Type, "text") || block.Text != nil && *block.Text != "", "an empty block")
		if strings.HasSuffix(block.Type, "tool_use") {
			unless(block.Name != "" && strings.HasPrefix(string(block.Input), "{"), "a malformed call")
		}
		switch block.Type {
		case "tool_use":
			s.calls = append(s.calls, block.ID)
		case "tool_result":
			s.results = append(s.results, block.ToolUseID)
		}
	}
	callable := func(f *wire) bool {
		return f != nil && f.Name != "" && f.Arguments != nil && json.Valid([]byte(*f.Arguments))
	}
	for _, call := range m.ToolCalls {
		unless(call.Type == "function" && callable(call.Function), "a malformed call")
		s.calls = append(s.calls, call.ID)
	}
	switch {
	case m.Role == "tool":
		s.results = []string{m.ToolCallID}
	case m.Type == "function_call":
		unless(callable(&m), "a malformed call")
		s.calls = []string{m.CallID}
	case m.Type == "function_call_output":
		unless(m.Output != nil, "no output")
		s.results = []string{m.CallID}
	case m.Type == "reasoning":
		unless(m.Summary != nil, "no summary")
	}
	s.reasoning, s.output = m.Type == "reasoning", m.Role == "assistant" || m.Role == "" && len(s.results) == 0
	return s
}

// requestChecker remembers each message that it has read.
type requestChecker map[string]step

// faultsOf lists the rules that a request breaks.
func (c requestChecker) faultsOf(format v1alpha1.Format, messages []json.RawMessage) (faults []string) {
	var open []string
	reasoning := false
	for _, text := range messages {
		s, known := c[string(text)]
		if !known {
			s = stepOf(text)
			c[string(text)] = s
		}
		faults = append(faults, s.faults...)
		for _, id := range s.results {
			if at := slices.Index(open, id); at >= 0 {
				open = slices.Delete(open, at, at+1)
			} else {
				faults = append(faults, "a result without its call")
			}
		}
		// Only the Responses API lets other items come between a call and its result.
		mayWait := format == v1alpha1.FormatOpenAIResponses || format == v1alpha1.FormatOpenAIChat && len(s.results) > 0
		if len(open) > 0 && !mayWait || reasoning && !s.output {
			faults = append(faults, "an interrupted exchange")
		}
		open, reasoning = append(open, s.calls...), s.reasoning
	}
	if len(open) > 0 || reasoning {
		faults = append(faults, "an unfinished exchange")
	}
	return faults
}

func (c requestChecker) faultsOfWindow(t *testing.T, format v1alpha1.Format, source *talk, last int) []string {
	spec := v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{{Name: "s", Transcript: &v1alpha1.SourceReference{Name: "x"}, Select: &v1alpha1.Select{Last: new(int32(last))}}}}
	window, err := view.Assemble(&v1alpha1.View{Spec: spec}, []view.Source{source}, view.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var entries []render.Entry
	for _, entry := range window.Entries {
		entries = append(entries, render.Entry{Message: &v1alpha1.Message{Role: entry.Role, Content: entry.Content, Format: entry.Format, JSON: entry.JSON}})
	}
	messages, err := render.Messages(format, entries)
	if err != nil {
		t.Fatal(err)
	}
	return c.faultsOf(format, messages)
}

// erasuresAt returns a conversation after each kind of erasure at one index.
func erasuresAt(messages []v1alpha1.Message, index int) map[string][]v1alpha1.Message {
	with := func(m v1alpha1.Message) []v1alpha1.Message {
		return slices.Replace(slices.Clone(messages), index, index+1, m)
	}
	cut := slices.Concat(messages[:index], slices.Repeat([]v1alpha1.Message{retracted}, len(messages)-index))
	erased := map[string][]v1alpha1.Message{
		"redacted": with(transcript.Blank(messages[index])), "retracted": cut,
		"retracted and continued": append(slices.Clip(cut), v1alpha1.Message{Role: v1alpha1.RoleUser, Content: "Try again."}),
	}
	matcher, _ := transcript.NewMatcher("e")
	if m, _ := matcher.Without(messages[index]); m != nil {
		erased["without a letter"] = with(*m)
	}
	return erased
}

// A recorded conversation may itself break a rule, as by a result with no content. An erasure must add no such fault.
// This takes a sample of the positions; `make test-long` takes each, with every window.
func TestNoErasureMakesAWindowOfARealConversationInvalid(t *testing.T) {
	var windows, flawed, caught int
	everything := os.Getenv("MNEMO_TEST_LONG") != ""
	for n, chat := range corpus.Chats(t) {
		c, count := requestChecker{}, len(chat.Messages)
		own := c.faultsOfWindow(t, chat.Format, talkOf(chat.Messages...), count)
		flawed += min(len(own), 1)
		if len(own) > 0 {
			t.Logf("%s has %s as it was recorded", chat.Name, own[0])
		}
		for index := range count {
			if !everything && count > 12 && (index+n)%8 > 0 {
				continue
			}
			var prefix []json.RawMessage
			for _, m := range chat.Messages[:index] {
				prefix = append(prefix, json.RawMessage(m.JSON))
			}
			caught += min(len(c.faultsOf(chat.Format, prefix)), 1)
			for how, messages := range erasuresAt(chat.Messages, index) {
				source := talkOf(messages...)
				for last := 1; last <= count+1; last++ {
					if !everything && last > 3 && last != count-index && last <= count {
						continue
					}
					windows++
					for _, fault := range c.faultsOfWindow(t, chat.Format, source, last) {
						if !slices.Contains(own, fault) {
							t.Fatalf("%s, with message %d %s: last %d has %s", chat.Name, index, how, last, fault)
						}
					}
				}
			}
		}
	}
	summary := fmt.Sprintf("%d windows; %d conversations have a fault of their own, and %d plain cuts have one", windows, flawed, caught)
	if t.Log(summary); caught < 100 {
		t.Error("the checker finds too few faults to be reading the data")
	}
}
