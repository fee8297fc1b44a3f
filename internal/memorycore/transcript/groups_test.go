package transcript_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

// script writes Responses items as words: user, assistant, reasoning, +id for a call and -id for its result.
func script(words string) []transcript.Message {
	var messages []v1alpha1.Message
	for word := range strings.FieldsSeq(words) {
		text := fmt.Sprintf(`{"role":%q,"content":"x"}`, word)
		switch {
		case word == "reasoning":
			text = `{"type":"reasoning"}`
		case word[0] == '+':
			text = fmt.Sprintf(`{"type":"function_call","call_id":%q}`, word[1:])
		case word[0] == '-':
			text = fmt.Sprintf(`{"type":"function_call_output","call_id":%q}`, word[1:])
		}
		messages = append(messages, inResponses(text))
	}
	return numbered(messages...)
}

func numbered(messages ...v1alpha1.Message) []transcript.Message {
	result := make([]transcript.Message, len(messages))
	for i, m := range messages {
		result[i] = transcript.Message{Index: int64(i), Message: m}
	}
	return result
}

func indexes(messages []transcript.Message) string {
	var words []string
	for _, m := range messages {
		words = append(words, fmt.Sprint(m.Index))
	}
	return strings.Join(words, ",")
}

func describe(groups []transcript.Group) string {
	var words []string
	for _, g := range groups {
		word := indexes(g.Messages)
		if len(g.Unanswered) > 0 {
			word += "?" + strings.Join(g.Unanswered, "?")
		}
		if len(g.Orphaned) > 0 {
			word += "!" + strings.Join(g.Orphaned, "!")
		}
		if g.Dangling {
			word += "~"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestGroupsJoinCallsResultsAndReasoning(t *testing.T) {
	for words, want := range map[string]string{
		"user +a -a assistant":                "0 1,2 3",
		"+a +b -b -a":                         "0,1,2,3",
		"+a -a +a -a":                         "0,1 2,3",
		"+a user +a -a":                       "0?a 1 2,3",
		"+a user -a":                          "0,2 1",
		"-a +a -a -a":                         "0!a 1,2 3!a",
		"user -a +a assistant":                "0 1,2 3",
		"-a -b +a +b":                         "0,1,2,3",
		"+a -a -a +a":                         "0,1 2!a 3?a",
		"+a +b -a":                            "0,1,2?b",
		"assistant reasoning assistant +a -a": "0 1,2,3,4",
		"reasoning user":                      "0~ 1",
		"reasoning assistant reasoning":       "0,1 2~",
	} {
		if got := describe(transcript.Groups(script(words))); got != want {
			t.Errorf("%s: got %s, want %s", words, got, want)
		}
	}
}

func TestACallWithoutAnIDIsAnsweredByItsName(t *testing.T) {
	inGemini := func(role, kind, name string) v1alpha1.Message {
		return v1alpha1.Message{Format: v1alpha1.FormatGemini, JSON: fmt.Sprintf(`{"role":%q,"parts":[{%q:{"name":%q}}]}`, role, kind, name)}
	}
	got := describe(transcript.Groups(numbered(
		inChat(`{"role":"assistant","tool_calls":[{"function":{"name":"tide"}},{"function":{"name":"wind"}}]}`),
		inChat(`{"role":"tool","tool_name":"wind"}`),
		inChat(`{"role":"tool"}`),
		inGemini("model", "functionCall", "tide"),
		inGemini("model", "function_call", "wind"),
		inGemini("user", "functionResponse", "tide"),
		inGemini("user", "functionResponse", "depth"),
	)))
	if want := "0,1,2 3,4,5?function:wind 6!function:depth"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGroupsFollowResultsInsideMessages(t *testing.T) {
	got := describe(transcript.Groups(numbered(
		inAnthropic(`{"role":"assistant","content":[{"type":"server_tool_use","id":"s"},{"type":"web_search_tool_result","tool_use_id":"s"}]}`),
		inAnthropic(`{"role":"assistant","content":[{"type":"tool_use","id":"a"},{"type":"tool_use","id":"b"}]}`),
		inAnthropic(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"b"},{"type":"tool_result","tool_use_id":"a"}]}`),
		inChat(`{"role":"assistant","tool_calls":[{"id":"a"},{"id":"a"}]}`),
		inChat(`{"role":"tool","tool_call_id":"a"}`),
	)))
	if want := "0 1,2 3,4?a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// checkWindow returns how many messages were read.
func checkWindow(t *testing.T, all []transcript.Message, whole []transcript.Group, from, to int64) (read int64) {
	t.Helper()
	window := transcript.Window{Count: int64(len(all)), Read: func(from, to int64) iter.Seq2[transcript.Message, error] {
		return func(yield func(transcript.Message, error) bool) {
			for i := from; i < to && yield(all[i], nil); i++ {
				read++
			}
		}
	}}
	got, err := window.Groups(from, to)
	want := slices.DeleteFunc(slices.Clone(whole), func(g transcript.Group) bool {
		return !slices.ContainsFunc(g.Messages, func(m transcript.Message) bool { return from <= m.Index && m.Index < to })
	})
	if err != nil || describe(got) != describe(want) {
		t.Fatalf("from %d to %d: got %s, %v; want %s", from, to, describe(got), err, describe(want))
	}
	return read
}

func TestAWindowHasTheGroupsOfTheWholeTranscript(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("user assistant reasoning +a +b -a -b")
	for range 300 {
		var text strings.Builder
		for range 40 {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		all, from := script(text.String()), random.Int64N(40)
		checkWindow(t, all, transcript.Groups(all), from, from+random.Int64N(5))
	}
}

func TestAWindowReadsLittleOfALongTranscript(t *testing.T) {
	filler := strings.Repeat("user +a -a assistant ", 2000)
	all := script("+z " + filler + "-z " + filler)
	whole, count := transcript.Groups(all), int64(len(all))
	if read := checkWindow(t, all, whole, count-50, count); read > 60 {
		t.Errorf("read %d messages for the last 50", read)
	}
	for _, at := range []int64{0, 8001} {
		if read := checkWindow(t, all, whole, at, at+1); read > 3*transcript.Reach {
			t.Errorf("read %d messages for the one at %d, whose other half is out of reach", read, at)
		}
	}
}

func TestRecordedConversationsHaveOnlyWholeGroups(t *testing.T) {
	joined := 0
	for _, chat := range corpus.Chats(t) {
		all := numbered(chat.Messages...)
		groups := transcript.Groups(all)
		joined += len(all) - len(groups)
		if slices.ContainsFunc(groups, func(g transcript.Group) bool { return !g.Whole() }) {
			t.Errorf("%s: %s", chat.Name, describe(groups))
		}
		for i := range int64(len(all)) {
			checkWindow(t, all, groups, i, i+1)
		}
	}
	if joined < 600 {
		t.Errorf("only %d messages joined another", joined)
	}
}

func TestPairsJoinOnlyAdjacentIndexes(t *testing.T) {
	all := script("assistant user user assistant assistant user user assistant user")
	var got []string
	for _, pair := range transcript.Pairs(slices.Delete(all, 6, 7)) {
		got = append(got, indexes(pair))
	}
	if want := []string{"0", "1", "2,3", "4", "5", "7", "8"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
