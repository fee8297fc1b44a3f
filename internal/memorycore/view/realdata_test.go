package view_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

// exchanges pairs the index of each result with that of its call, or -1, and of each reasoning item with that of the
// output after it. It reads the providers' JSON itself, so that it shares no mistake with the code it checks.
func exchanges(t *testing.T, messages []v1alpha1.Message) (pairs [][2]int) {
	open := map[string][]int{}
	answer := func(i int, id string) {
		call := -1
		if calls := open[id]; len(calls) > 0 {
			call, open[id] = calls[len(calls)-1], calls[:len(calls)-1]
		}
		pairs = append(pairs, [2]int{i, call})
	}
	afterReasoning := false
	for i, stored := range messages {
		var m struct {
			Type, Role string
			CallID     string                `json:"call_id"`
			ToolCallID string                `json:"tool_call_id"`
			ToolCalls  []struct{ ID string } `json:"tool_calls"`
			Content    json.RawMessage
		}
		if err := json.Unmarshal([]byte(stored.JSON), &m); err != nil {
			t.Fatal(err)
		}
		var blocks []struct {
			Type, ID  string
			ToolUseID string `json:"tool_use_id"`
		}
		_ = json.Unmarshal(m.Content, &blocks) // content that is a string has no blocks
		for _, block := range blocks {
			switch block.Type {
			case "tool_use":
				open[block.ID] = append(open[block.ID], i)
			case "tool_result":
				answer(i, block.ToolUseID)
			}
		}
		for _, call := range m.ToolCalls {
			open[call.ID] = append(open[call.ID], i)
		}
		switch {
		case m.ToolCallID != "":
			answer(i, m.ToolCallID)
		case m.CallID != "" && strings.HasSuffix(m.Type, "_output"):
			answer(i, m.CallID)
		case m.CallID != "":
			open[m.CallID] = append(open[m.CallID], i)
		}
		if afterReasoning && (m.Role == "assistant" || m.Type == "function_call") {
			pairs = append(pairs, [2]int{i - 1, i})
		}
		afterReasoning = m.Type == "reasoning"
	}
	return pairs
}

// entriesOrTooLarge gives no entries if the newest turn does not fit.
func entriesOrTooLarge(t *testing.T, spec string, source view.Source) v1alpha1.Capture {
	t.Helper()
	captured, err := tryCapture(t, spec, source)
	if err != nil && !strings.Contains(err.Error(), "the newest turn") {
		t.Fatalf("%s: %v", spec, err)
	}
	return captured
}

func TestNoSelectionOfARealConversationSplitsAToolGroup(t *testing.T) {
	var captures, exchanged int
	for _, chat := range corpus.Chats(t) {
		source, pairs := talkOf(chat.Messages...), exchanges(t, chat.Messages)
		exchanged += len(pairs)
		prices := make([]int64, len(chat.Messages))
		for i, m := range chat.Messages {
			prices[i] = int64(tokens.Message(m))
		}
		check := func(selection, rest string) (in map[int]bool, price int64) {
			captures++
			in = map[int]bool{}
			for _, entry := range entriesOrTooLarge(t, single(source, "select: {"+selection+"}", rest), source).Entries {
				i, _ := strconv.Atoi(entry.Key)
				if in[i] || entry.JSON != chat.Messages[i].JSON {
					t.Fatalf("%s, %s %s: message %d is repeated or altered", chat.Name, selection, rest, i)
				}
				in[i], price = true, price+prices[i]
			}
			for _, pair := range pairs {
				if in[pair[0]] != in[pair[1]] {
					t.Fatalf("%s, %s %s: only one of the messages %d is in", chat.Name, selection, rest, pair)
				}
			}
			return in, price
		}

		all, total := check("all: true", "")
		for _, pair := range pairs {
			if pair[1] < 0 {
				all[pair[0]] = true
			}
		}
		if len(all) != len(chat.Messages) {
			t.Errorf("%s: all gave %d of %d messages", chat.Name, len(all), len(chat.Messages))
		}
		for last := range len(chat.Messages) + 1 {
			if in, _ := check(fmt.Sprintf("last: %d", last), ""); len(in) > last {
				t.Errorf("%s: last %d gave %d messages", chat.Name, last, len(in))
			}
		}
		for budget := total; budget > 4; budget = budget * 2 / 3 {
			if _, price := check("all: true", fmt.Sprintf("budget: {tokens: %d}", budget)); price > budget || budget == total && price != total {
				t.Errorf("%s: a budget of %d, of %d in all, gave %d tokens", chat.Name, budget, total, price)
			}
		}
		var paged int64
		for start := 0; start < len(chat.Messages); start += 3 {
			_, price := check(fmt.Sprintf("range: {start: %d, count: 3}", start), "")
			paged += price
		}
		if paged != total {
			t.Errorf("%s: the pages hold %d tokens of %d", chat.Name, paged, total)
		}
		check("search: {query: call, limit: 3}", "")
		check(`where: "self.index % 3 == 0"`, "")
	}
	if t.Logf("%d captures over %d exchanges", captures, exchanged); exchanged < 500 {
		t.Error("the checker found too few exchanges to be reading the data")
	}
}

func TestACallAndItsResultAreBothInOrBothOutAtEveryBudget(t *testing.T) {
	source, seen := script("hi ?q !q bye"), map[string]bool{}
	for budget := 1; budget < 40; budget++ {
		seen[keys(entriesOrTooLarge(t, single(source, "select: {all: true}", fmt.Sprintf("budget: {tokens: %d}", budget)), source))] = true
	}
	if len(seen) != 4 || !seen[""] || !seen["3"] || !seen["1 2 3"] || !seen["0 1 2 3"] {
		t.Errorf("the budgets gave %v", seen)
	}
}
