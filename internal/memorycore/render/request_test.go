package render_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/testing/requests"
)

// history makes an entry of each line. A line is a format and JSON, or a role and text, or "memory" and text.
func history(lines string) (entries []render.Entry) {
	short := map[string]v1alpha1.Format{"chat": "openai-chat", "item": "openai-responses", "claude": "anthropic", "gemini": "gemini"}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		kind, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		entry := plain(v1alpha1.Role(kind), text)
		if short[kind] != "" {
			entry = stored(short[kind], text)
		} else if kind == "memory" {
			entry = render.Entry{Content: text}
		}
		entry.Source, entry.Key = "s", strconv.Itoa(len(entries))
		entries = append(entries, entry)
	}
	return entries
}

const (
	chatCall  = `chat {"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"tide","arguments":"{\"port\":\"Brest\"}"}}]}`
	chatReply = `chat {"role":"tool","tool_call_id":"c1","content":"06:40"}`
	twoCalls  = `claude {"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"tide","input":{}},{"type":"tool_use","id":"t2","name":"wind","input":{}}]}`
	firstDone = `claude {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"06:40"}]}`
	thought   = `claude {"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"AAAA"},{"type":"text","text":"Yes."}]}`
	png       = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)

// Each case has a history, and for one format the request as text and the keys and actions of its repairs.
var repairs = map[string]struct {
	history       []string
	format        v1alpha1.Format
	want, repairs string
}{
	"a call that the user passed over": {
		[]string{"user a", chatCall, "user b"},
		"openai-chat",
		`user: a | assistant: [call] tide({"port":"Brest"}) | tool: [result] NONE | user: b`, "1 Added",
	},
	"a call at the very end": {[]string{"user a", chatCall}, "anthropic", `user: a | assistant: [call] tide({"port":"Brest"})`, ""},
	"one of two calls still running": {
		[]string{"user a", twoCalls, firstDone}, "anthropic", `user: a | assistant: [call] tide({}) [call] wind({}) | user: [result] 06:40`, "",
	},
	"one of two calls never answered": {
		[]string{"user a", twoCalls, firstDone, "user b"},
		"anthropic",
		`user: a | assistant: [call] tide({}) [call] wind({}) | user: [result] 06:40 [result] NONE | user: b`, "1 Added",
	},
	"results in messages of their own": {
		[]string{twoCalls, firstDone, `claude {"role":"user","content":[{"type":"text","text":"b"},{"type":"tool_result","tool_use_id":"t2"}]}`},
		"anthropic",
		`assistant: [call] tide({}) [call] wind({}) | user: [result] 06:40 [result] | user: b`, "2 Moved",
	},
	"typing while a tool runs": {
		[]string{"user a", chatCall, "user b", chatReply, "assistant c"},
		"openai-chat",
		`user: a | assistant: [call] tide({"port":"Brest"}) | tool: [result] 06:40 | user: b | assistant: c`, "3 Moved",
	},
	"a result before its call": {
		[]string{"user a", chatReply, chatCall, "assistant c"},
		"openai-chat",
		`user: a | assistant: [call] tide({"port":"Brest"}) | tool: [result] 06:40 | assistant: c`, "1 Moved",
	},
	"a result alone": {[]string{chatReply}, "openai-chat", `user: [result] 06:40`, "0 Changed"},
	"an id that Anthropic would see twice": {
		[]string{chatCall, chatReply, chatCall, chatReply},
		"anthropic",
		`assistant: [call] tide({"port":"Brest"}) | user: [result] 06:40 | assistant: [call] tide({"port":"Brest"}) | user: [result] 06:40`, "2 Changed",
	},
	"reasoning that nothing follows": {
		[]string{"user a", `item {"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"AAAA"}`, "user b"},
		"openai-responses",
		`user: a | user: b`, "1 LeftOut",
	},
	"a program around a call": {
		[]string{
			`item {"type":"program","id":"p","call_id":"c0","code":"x","fingerprint":"f"}`, `item {"type":"function_call","call_id":"c1","name":"f","arguments":"{}"}`,
			`item {"type":"function_call_output","call_id":"c1","output":"1"}`, `item {"type":"program_output","id":"o","call_id":"c0","result":"2","status":"completed"}`,
		}, "openai-responses", `assistant: [call] program() x | assistant: [call] f({}) | tool: [result] 1 | tool: [result] 2`, "",
	},
	"a shell call that was never answered": {
		[]string{`item {"type":"shell_call","call_id":"c","action":{"commands":["ls"]}}`, "user a"}, "openai-responses", `user: a`, "0 LeftOut",
	},
	"a shell call for another provider": {
		[]string{`item {"type":"local_shell_call","id":"l","status":"completed","call_id":"c","action":{"type":"exec","command":["ls"],"env":{}}}`, `item {"type":"local_shell_call_output","id":"c","output":"a.txt"}`},
		"openai-chat",
		`assistant: [call] local_shell({"type":"exec","command":["ls"],"env":{}}) | tool: [result] a.txt`, "",
	},
	"items of the Agents SDK": {
		[]string{
			`item {"type":"reasoning","id":"rs_1","content":[{"type":"input_text","text":"Hm."}],"providerData":{"encryptedContent":"AAAA"}}`,
			`item {"type":"function_call","id":"fc_1","callId":"c1","name":"tide","arguments":"{}","status":"completed"}`,
			`item {"type":"function_call_result","callId":"c1","name":"tide","output":{"type":"text","text":"06:40"}}`,
		}, "openai-responses", `assistant: [reasoning] Hm. | assistant: [call] tide({}) | tool: [result] 06:40`, "0 Changed, 1 Changed, 2 Changed",
	},
	"Ollama's calls without ids": {
		[]string{`chat {"role":"assistant","content":"","tool_calls":[{"function":{"name":"tide","arguments":{"n":12345678901234567890}}}]}`, `chat {"role":"tool","content":"06:40","tool_name":"tide"}`},
		"openai-chat",
		`assistant: [call] tide({"n":12345678901234567890}) | tool: [result] 06:40`, "0 Changed, 1 Changed",
	},
	"the older function calling": {
		[]string{`chat {"role":"assistant","content":null,"function_call":{"name":"tide","arguments":"{}"}}`, `chat {"role":"function","name":"tide","content":"06:40"}`},
		"openai-chat",
		`assistant: [call] tide({}) | tool: [result] 06:40`, "",
	},
	"arguments that broke off": {
		[]string{`chat {"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"a.b","arguments":"{\"po"}}]}`, chatReply},
		"anthropic",
		`assistant: [call] a_b({"input":"{\"po"}) | user: [result] 06:40`, "0 Changed",
	},
	"an empty answer, and the fields of a response": {
		[]string{"user a", `claude {"role":"assistant","content":[{"type":"text","text":""}]}`, `claude {"id":"m","role":"assistant","content":[{"type":"text","text":"b"}],"stop_reason":"end_turn"}`, "user c"},
		"anthropic",
		`user: a | assistant: b | user: c`, "1 LeftOut, 2 Changed",
	},
	"nothing but an empty message": {[]string{`chat {"role":"user","content":""}`}, "gemini", `user: [continued]`, "0 LeftOut, 0 Added"},
	"a role in other words":        {[]string{`chat {"role":"human","content":"a"}`, `chat {"role":"narrator","content":"b"}`}, "openai-chat", `user: a`, "0 Changed, 1 LeftOut"},
	"thinking that is still bound": {[]string{"system s", "user a", thought, "user b"}, "anthropic", `user: a | assistant: [reasoning] Hm. Yes. | user: b`, ""},
	"thinking after memories":      {[]string{"memory m", "user a", thought, "user b"}, "anthropic", `user: a | assistant: Yes. | user: b`, "2 LeftOut"},
	"thinking before a new system message": {
		[]string{"user a", thought, "system s", "user b"}, "anthropic", `user: a | assistant: Yes. | user: b`, "1 LeftOut",
	},
	"thinking on both sides of a repair": {
		[]string{"user a", thought, "user b", chatCall, "user c", thought},
		"anthropic",
		`user: a | assistant: [reasoning] Hm. Yes. | user: b | assistant: [call] tide({"port":"Brest"}) | user: [result] NONE | user: c | assistant: Yes.`, "3 Added, 5 LeftOut",
	},
	"thinking for another provider": {[]string{"user a", thought}, "openai-chat", `user: a | assistant: Yes.`, "1 LeftOut"},
	"a speaker's name and a cache mark for another provider": {
		[]string{
			`chat {"role":"user","name":"Odile","content":"a"}`, `chat {"role":"assistant","content":"b","annotations":[]}`,
			`claude {"role":"user","content":[{"type":"text","text":"c","citations":null,"cache_control":{"type":"ephemeral"}}]}`,
		}, "gemini", `user: a | assistant: b | user: c`, "0 LeftOut, 2 LeftOut",
	},
	"a tool's name for another provider": {
		[]string{"user a", chatCall, `chat {"role":"tool","tool_call_id":"c1","name":"tide","content":"06:40"}`},
		"anthropic",
		`user: a | assistant: [call] tide({"port":"Brest"}) | user: [result] 06:40`, "",
	},
	"an image in a result": {
		[]string{twoCalls, `claude {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + png + `"}}]},{"type":"tool_result","tool_use_id":"t2","content":"calm"}]}`},
		"openai-chat",
		`assistant: [call] tide({}) [call] wind({}) | tool: [result] | tool: [result] calm | user: [image]`, "1 Moved",
	},
	"an image that only ChatGPT can fetch": {
		[]string{`chat {"role":"user","content":[{"type":"image_url","image_url":{"url":"file-service://file-X1"}}]}`}, "openai-chat", `user: [attachment left out]`, "0 LeftOut",
	},
	"Gemini's calls of one tool, streamed": {
		[]string{
			"user a", `gemini {"role":"model","parts":[{"functionCall":{"name":"f","args":{"n":1}},"thoughtSignature":"AAAA"}]}`, `gemini {"role":"model","parts":[{"function_call":{"name":"f","args":{"n":2}},"text":null}]}`,
			`gemini {"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":"one"}}}]}`, "user b",
		}, "gemini", `user: a | assistant: [call] f({"n":1}) [call] f({"n":2}) | user: [result] one [result] NONE | user: b`, "2 Added, 2 Moved",
	},
	"another provider's call for Gemini": {
		[]string{chatCall, chatReply}, "gemini", `user: [continued] | assistant: [call] tide({"port":"Brest"}) | user: [result] 06:40`, "0 Added, 0 Added",
	},
	"a cache mark on every message": {
		slices.Repeat([]string{`claude {"role":"user","content":[{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}]}`}, 5), "anthropic",
		`user: a | user: a | user: a | user: a | user: a`, "0 LeftOut",
	},
}

func TestAnUntidyHistoryIsRepairedAndEachRepairListed(t *testing.T) {
	for name, c := range repairs {
		entries := history(strings.Join(c.history, "\n"))
		for _, format := range transcript.Formats {
			prompt, err := render.Request(format, entries, render.Options{})
			if err != nil {
				t.Fatal(err)
			}
			requests.Check(t, name, format, prompt.Body(format))
			if format != c.format {
				continue
			}
			var sent []render.Entry
			for _, m := range prompt.Messages {
				sent = append(sent, stored(format, string(m)))
			}
			var listed []string
			for _, r := range prompt.Repairs {
				listed = append(listed, r.Key+" "+string(r.Action))
			}
			got := strings.NewReplacer("\n\n", " | ", "\n", " ", render.NoResult, "NONE").Replace(render.Text(sent))
			if got != c.want || strings.Join(listed, ", ") != c.repairs {
				t.Errorf("%s:\n got %s\nwant %s\nwith the repairs %v, want %s", name, got, c.want, prompt.Repairs, c.repairs)
			}
		}
	}
}

func TestAConversationIsTheSameInEveryFormat(t *testing.T) {
	bodies := map[v1alpha1.Format]string{
		"openai-chat": `{"messages":[{"role":"system","content":"s"},{"role":"user","content":[{"type":"text","text":"a"},{"type":"image_url","image_url":{"url":"data:image/png;base64,PNG"}}]},` +
			`{"role":"assistant","content":"b","tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{\"n\":1.10}"}}]},{"role":"tool","tool_call_id":"c1","content":"r"},{"role":"user","content":"c"}]}`,
		"openai-responses": `{"input":[{"role":"system","content":"s"},{"role":"user","content":[{"type":"input_text","text":"a"},{"type":"input_image","image_url":"data:image/png;base64,PNG","detail":"auto"}]},` +
			`{"role":"assistant","content":"b"},{"type":"function_call","call_id":"c1","name":"f","arguments":"{\"n\":1.10}"},{"type":"function_call_output","call_id":"c1","output":"r"},{"role":"user","content":"c"}]}`,
		"anthropic": `{"system":[{"type":"text","text":"s"}],"messages":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"PNG"}}]},` +
			`{"role":"assistant","content":[{"type":"text","text":"b"},{"type":"tool_use","id":"c1","name":"f","input":{"n":1.10}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"r"}]},{"role":"user","content":"c"}]}`,
		"gemini": `{"systemInstruction":{"parts":[{"text":"s"}]},"contents":[{"role":"user","parts":[{"text":"a"},{"inlineData":{"mimeType":"image/png","data":"PNG"}}]},` +
			`{"role":"model","parts":[{"text":"b"},{"functionCall":{"id":"c1","name":"f","args":{"n":1.10}}}]},{"role":"user","parts":[{"functionResponse":{"id":"c1","name":"f","response":{"output":"r"}}}]},{"role":"user","parts":[{"text":"c"}]}]}`,
	}
	for from, body := range bodies {
		request := jsontree.ParseObject([]byte(strings.ReplaceAll(body, "PNG", png)))
		var entries []render.Entry
		if len(request) == 2 {
			entries = append(entries, plain("system", "s"))
		}
		for _, m := range jsontree.ParseArray(request[len(request)-1].Value) {
			entries = append(entries, stored(from, string(m)))
		}
		for to, want := range bodies {
			prompt, err := render.Request(to, entries, render.Options{})
			if got := strings.ReplaceAll(value.Marshal(prompt.Body(to)), png, "PNG"); err != nil || got != want || len(prompt.Repairs) > 0 {
				t.Errorf("from %s to %s: got %s, %v, %v", from, to, got, prompt.Repairs, err)
			}
		}
	}
}

func TestSignedThinkingGoesOnceAWindowHasMovedUnlessItIsAskedFor(t *testing.T) {
	whole := history("user a\nassistant b\nuser c\n" + thought + "\nuser d")
	for name, c := range map[string]struct {
		entries []render.Entry
		options render.Options
		kept    bool
	}{
		"from the start":           {whole, render.Options{Sources: 1}, true},
		"a window":                 {whole[2:], render.Options{}, false},
		"a source with no entries": {whole, render.Options{Sources: 2}, false},
		"asked for":                {whole[2:], render.Options{KeepThinking: true}, true},
	} {
		prompt, err := render.Request("anthropic", c.entries, c.options)
		if kept := strings.Contains(value.Marshal(prompt.Messages), "signature"); err != nil || kept != c.kept || kept != (len(prompt.Repairs) == 0) {
			t.Errorf("%s: kept is %v, with %v, %v", name, kept, prompt.Repairs, err)
		}
	}
}

func TestRenderingTakesTimeInProportionToTheHistory(t *testing.T) {
	const count = 20_000
	result := func(i int) string { return fmt.Sprintf(`{"type":"tool_result","tool_use_id":"t%d"},`, i) }
	call := func(i int) string {
		return fmt.Sprintf(`{"type":"tool_use","id":"t%d","name":"f%[1]d","input":{}},`, i)
	}
	message := func(role string, block func(int) string) string {
		var text strings.Builder
		for i := range count {
			text.WriteString(block(i))
		}
		return `claude {"role":"` + role + `","content":[` + strings.TrimSuffix(text.String(), ",") + "]}\n"
	}
	for _, lines := range []string{message("assistant", call) + message("user", result), strings.Repeat(chatCall+"\n", count), message("user", result)} {
		for _, format := range transcript.Formats {
			start := time.Now()
			if _, err := render.Request(format, history(lines), render.Options{}); err != nil || time.Since(start) > 20*time.Second {
				t.Errorf("%.40s as %s took %v: %v", lines, format, time.Since(start), err)
			}
		}
	}
}
