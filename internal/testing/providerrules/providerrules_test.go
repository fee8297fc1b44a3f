package providerrules

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An example is the entries of a history, or a whole request if it begins with "=", and a part of the fault that it
// must give. An example that names no fault must give none.
type example struct{ history, fault string }

func run(t *testing.T, format, field string, examples []example) {
	t.Helper()
	for _, e := range examples {
		request, whole := strings.CutPrefix(e.history, "=")
		if !whole {
			request = `{"` + field + `":[` + e.history + `]}`
		}
		faults := Check(format, []byte(request))
		found := slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, e.fault) })
		if found != (e.fault != "") {
			t.Errorf("%s\ngot  %q\nwant %q", request, faults, e.fault)
		}
	}
}

func list(entries ...string) string { return strings.Join(entries, ",") }

func says(role string, parts ...string) string {
	return `{"role":"` + role + `","content":[` + list(parts...) + `]}`
}

const (
	user      = `{"role":"user","content":"hi"}`
	assistant = `{"role":"assistant","content":"hello"}`
	system    = `{"role":"system","content":"be brief"}`
	text      = `{"type":"text","text":"hi"}`
	png       = "iVBORw0KGgo="
)

func TestMalformedRequests(t *testing.T) {
	run(t, "other", "messages", []example{{"", `format "other" is unknown`}})
	for format, field := range map[string]string{
		"openai-chat": "messages", "openai-responses": "input", "anthropic": "messages", "gemini": "contents",
	} {
		run(t, format, field, []example{
			{"", ""},
			{`={`, "not a JSON object"},
			{`=null`, "not a JSON object"},
			{"\"\xff\"", "UTF-8"},
			{`={}`, "is required"},
			{`={"` + field + `":1}`, "must be of type"},
			{`null,1,[]`, field + "[2]"},
		})
	}
}

func TestChat(t *testing.T) {
	call := func(id string) string {
		return `{"id":"` + id + `","type":"function","function":{"name":"f","arguments":"not JSON"}}`
	}
	calls := func(calls ...string) string { return `{"role":"assistant","tool_calls":[` + list(calls...) + `]}` }
	result := func(id string) string { return `{"role":"tool","name":"f","content":"","tool_call_id":"` + id + `"}` }
	image := func(url string) string { return `{"type":"image_url","image_url":{"url":"` + url + `"}}` }
	file := func(fields string) string { return says("user", `{"type":"file","file":{`+fields+`}}`) }
	a, ab := calls(call("a")), calls(call("a"), call("b"))
	run(t, "openai-chat", "messages", []example{
		{list(assistant, user, user, system, assistant), ""},
		{list(user, ab, result("b"), result("a"), a, result("a"), user), ""},
		{list(user, ab), ""},
		{list(user, ab, result("b")), ""},
		{calls(`{"id":"a","type":"custom","custom":{"name":"f","input":""}}`), ""},
		{says("user", text, image("https://example.com/a"), image("data:image/png;base64,"+png)), ""},
		{file(`"filename":"a.pdf","file_data":"data:application/pdf;base64,aGk="`), ""},

		{list(user, result("a")), "answers no open call"},
		{list(a, result("a"), result("a")), "answers no open call"},
		{list(ab, result("a"), user), `"b" has no result`},
		{list(a, system, result("a")), `"a" has no result`},
		{list(a, assistant), `"a" has no result`},
		{calls(call("a"), call("a")), "used twice"},
		{`{"role":"model","content":"hi"}`, `"model" is not one of`},
		{`{"role":"user","content":null}`, "content: must be of type"},
		{`{"role":"tool","content":"hi"}`, "tool_call_id: is required"},
		{`{"role":"function","content":"hi"}`, "name: is required"},
		{`{"role":"user","name":"A B","content":"hi"}`, "name: must match"},
		{says("user"), "content: must not be empty"},
		{says("system", image("https://example.com/a")), `"image_url" is not one of`},
		{says("tool", image("https://example.com/a")), `"image_url" is not one of`},
		{says("assistant", `{"type":"thinking"}`), `"thinking" is not one of`},
		{says("user", `{"type":"text"}`), "text: is required"},
		{`{"role":"assistant","content":null}`, "neither content nor calls"},
		{calls(), "tool_calls: must not be empty"},
		{calls(slices.Repeat([]string{call("a")}, 129)...), "more than 128"},
		{calls(call(strings.Repeat("a", 41))), "longer than 40"},
		{calls(strings.Replace(call("a"), `"f"`, `"`+strings.Repeat("f", 65)+`"`, 1)), "longer than 64"},
		{calls(`{"id":"a"}`), "not one of: function custom"},
		{calls(`{"id":"a","type":"function","function":{"name":"f","arguments":{}}}`), "arguments: must be of type"},
		{calls(`{"id":"a","type":"function","function":{"name":"a.b","arguments":""}}`), "name: must match"},
		{says("user", `{"type":"image_url","image_url":"https://example.com/a"}`), "must be an object"},
		{says("user", `{"type":"image_url","image_url":{"url":"https://example.com/a","detail":"x"}}`), "detail"},
		{says("user", image("gs://bucket/a")), "data URL"},
		{says("user", image("data:image/heic;base64,aGk=")), "not supported"},
		{says("user", image("data:image/png;base64,?")), "base64 data"},
		{says("user", `{"type":"input_audio","input_audio":{"data":"aGk=","format":"ogg"}}`), `"ogg"`},
		{says("user", `{"type":"input_audio","input_audio":{"data":"","format":"wav"}}`), "base64 data"},
		{file(`"file_url":"https://example.com/a"`), "exactly one of"},
		{file(`"filename":"a.pdf","file_data":"aGk="`), "data URL"},
		{file(`"file_data":"data:application/pdf;base64,aGk="`), "needs a filename"},
	})
}

func TestResponses(t *testing.T) {
	call := func(id string) string {
		return `{"type":"function_call","call_id":"` + id + `","name":"f","arguments":""}`
	}
	result := func(id string) string { return `{"type":"function_call_output","call_id":"` + id + `","output":""}` }
	with := func(fields, item string) string { return "{" + fields + "," + item[1:] }
	const reasoning = `{"type":"reasoning","id":"rs_1","summary":[]}`
	answer := with(`"id":"msg_1"`, says("assistant", `{"type":"output_text","text":"hi"}`))
	run(t, "openai-responses", "input", []example{
		{list(assistant, user, system, reasoning, answer, `{"id":"msg_2"}`), ""},
		{list(call("a"), call("b"), user, result("b"), result("a"), user), ""},
		{list(user, call("a"), assistant, call("b"), result("b")), ""},
		{list(with(`"async":true`, call("a")), user), ""},
		{list(`{"type":"reasoning","encrypted_content":"x","summary":[]}`, call("a")), ""},
		{list(reasoning, `{"type":"web_search_call","id":"ws_1"}`), ""},
		{says("user", `{"type":"input_image","image_url":"https://example.com/a"}`), ""},
		{says("user", `{"type":"input_file","file_id":"file-1"}`), ""},

		{list(call("a"), user), `"a" has no result`},
		{list(call("a"), call("b"), result("b"), call("c")), `"a" has no result`},
		{list(result("a"), call("a")), "answers no open call"},
		{list(call("a"), result("a"), result("a")), "answers no open call"},
		{list(call("a"), call("a")), "already waiting"},
		{list(answer, answer), "used twice"},
		{`{"type":"tool_use"}`, "is unknown"},
		{with(`"name":"Ann"`, user), "name: is an unknown field"},
		{with(`"id":"call_1"`, call("a")), `must begin with "fc"`},
		{with(`"id":"msg.1"`, user), "id: must match"},
		{with(`"id":"msg_`+strings.Repeat("a", 61)+`"`, user), "id: is longer than 64"},
		{with(`"status":"done"`, call("a")), `"done"`},
		{with(`"phase":"x"`, assistant), "phase"},
		{call(strings.Repeat("a", 65)), "call_id: is longer than 64"},
		{call(""), "call_id: must not be empty"},
		{`{"type":"function_call","call_id":"a","name":"a.b","arguments":""}`, "name: must match"},
		{
			`{"type":"function_call","call_id":"a","name":"` + strings.Repeat("f", 129) + `","arguments":""}`,
			"longer than 128",
		},
		{`{"type":"function_call","call_id":"a","name":"f","arguments":{}}`, "arguments: must be of type"},
		{`{"type":"function_call_output","call_id":"a","output":{}}`, "output: must be of type"},
		{`{"type":"function_call_output","call_id":"a","output":[` + text + `]}`, `"text" is not one of`},
		{`{"role":"tool","content":"hi"}`, `"tool" is not one of`},
		{`{"role":"assistant","content":null}`, "content: must be of type"},
		{says("assistant", `{"type":"input_text","text":"hi"}`), `"input_text" is not one of`},
		{says("user", `{"type":"output_text","text":"hi"}`), `"output_text" is not one of`},
		{says("user", `{"type":"input_text","text":"hi","cache_control":{}}`), "unknown field"},
		{says("user", `{"type":"input_image"}`), "exactly one of"},
		{says("user", `{"type":"input_image","file_id":"file-1","detail":"x"}`), "detail"},
		{says("user", `{"type":"input_image","image_url":"data:image/bmp;base64,aGk="}`), "not supported"},
		{says("user", `{"type":"input_file","file_id":"file-1","file_url":"https://example.com/a"}`), "exactly one of"},
		{says("user", `{"type":"input_file","file_url":"gs://bucket/a"}`), "web address"},
		{says("user", `{"type":"input_audio","audio_url":"https://example.com/a"}`), "data URL"},
		{`{"type":"reasoning","id":"rs_1"}`, "summary: is required"},
		{`{"type":"reasoning","id":"rs_1","summary":[` + text + `]}`, "not one of: summary_text"},
		{`{"type":"reasoning","summary":[]}`, "neither an id nor"},
		{with(`"status":null`, reasoning), "status: must be of type"},
		{with(`"content":[{"type":"reasoning_text","text":"hm"}]`, reasoning), "must not have content"},
		{reasoning, "not followed by"},
		{list(reasoning, user), "not followed by"},
		{list(reasoning, assistant), "without one"},
	})
}

func TestAnthropic(t *testing.T) {
	call := func(id string) string {
		return `{"type":"tool_use","id":"` + id + `","name":"a.b","input":{"n":1e999}}`
	}
	result := func(id, more string) string { return `{"type":"tool_result","tool_use_id":"` + id + `"` + more + `}` }
	media := func(kind, source string) string { return `{"type":"` + kind + `","source":{` + source + `}}` }
	inline := func(kind, mediaType, data string) string {
		return says("user", media(kind, `"type":"base64","media_type":"`+mediaType+`","data":"`+data+`"`))
	}
	cached := func(ttl string) string {
		return `{"type":"text","text":"hi","cache_control":{"type":"ephemeral","ttl":"` + ttl + `"}}`
	}
	const (
		thinking = `{"type":"thinking","thinking":"","signature":"x"}`
		search   = `{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}`
		found    = `{"type":"web_search_tool_result","tool_use_id":"srvtoolu_1","content":[]}`
	)
	image := media("image", `"type":"file","file_id":"file_1"`)
	a, ab := says("assistant", call("a")), says("assistant", call("a"), call("b"))
	ra, rb := says("user", result("a", "")), says("user", result("b", ""))
	run(t, "anthropic", "messages", []example{
		{list(assistant, user, user, system, system, assistant, assistant, user, system), ""},
		{list(user, ab, rb, ra, user), ""},
		{list(user, ab), ""},
		{list(user, ab, rb), ""},
		{list(user, says("assistant")), ""},
		{list(user, says("assistant", thinking, search, found), system, assistant), ""},
		{list(a, says("user", result("a", `,"status":"running"`)), assistant, ra), ""},
		{list(`{"role":"system","output_config":{"effort":"low"}}`, user), ""},
		{list(inline("image", "image/png", png), inline("document", "application/pdf", "aGk=")), ""},
		{says("user", image), ""},
		{`={"system":[` + cached("1h") + `],"messages":[` + says("user", cached("5m")) + `]}`, ""},

		{`={"system":[` + image + `],"messages":[]}`, `"image" is not one of`},
		{`={"system":[{"type":"text","text":""}],"messages":[]}`, "blank"},
		{`{"role":"tool","content":"hi"}`, `"tool" is not one of`},
		{`{"role":"assistant","content":"hi","id":"msg_1"}`, "id: is an unknown field"},
		{`{"role":"user","content":""}`, "has no content"},
		{list(says("assistant"), user), "has no content"},
		{`{"role":"user","content":" \n"}`, "blank"},
		{says("user", `{"type":"text","text":"hi","annotations":[]}`), "unknown field"},
		{says("user", call("a")), `"tool_use" is not one of`},
		{says("user", thinking), `"thinking" is not one of`},
		{says("assistant", image), `"image" is not one of`},
		{list(system, assistant), "must follow a user turn"},
		{list(user, assistant, system), "must follow a user turn"},
		{list(user, system, user), "must precede"},
		{says("assistant", text, thinking, text), "must begin with it"},
		{list(assistant, says("assistant", thinking, text)), "must begin with it"},
		{list(says("assistant", thinking), user), "must not end with thinking"},
		{says("assistant", `{"type":"thinking","thinking":"hm"}`, text), "signature: is required"},
		{says("assistant", `{"type":"thinking","thinking":"hm","signature":""}`, text), "signature: must not be empty"},
		{says("assistant", `{"type":"redacted_thinking","data":""}`, text), "data: must not be empty"},
		{`{"role":"assistant","content":"hi "}`, "ends in white space"},
		{list(a, user), `"a" has no result`},
		{list(ab, ra, assistant), `"b" has no result`},
		{list(a, says("user", text, result("a", ""))), `"a" has no result`},
		{list(a, system, ra), `"a" has no result`},
		{ra, "answers no open call"},
		{list(a, ra, ra), "answers no open call"},
		{list(a, ra, a), "used twice"},
		{says("assistant", call("a:1")), "id: must match"},
		{says("assistant", `{"type":"tool_use","id":"a","name":"","input":{}}`), "name: must not be empty"},
		{
			says("assistant", `{"type":"tool_use","id":"a","name":"`+strings.Repeat("f", 201)+`","input":{}}`),
			"longer than 200",
		},
		{says("assistant", `{"type":"tool_use","id":"a","name":"f","input":"{}"}`), "input: must be of type"},
		{says("assistant", `{"type":"server_tool_use","id":"a","name":"web_search","input":{}}`), "srvtoolu_"},
		{says("assistant", found), "no open server call"},
		{list(says("assistant", search), user), "has no server result"},
		{list(a, says("user", result("a", `,"content":[`+thinking+`]`))), `"thinking" is not one of`},
		{list(a, says("user", result("a", `,"content":[{"type":"text","text":""}]`))), "blank"},
		{list(a, says("user", result("a", `,"is_error":true,"content":""`))), "must not be empty"},
		{list(a, says("user", result("a", `,"is_error":true,"content":[`+image+`]`))), "all text"},
		{list(a, says("user", result("a", `,"is_error":false,"status":"completed"`))), "both status"},
		{list(a, says("user", result("a", `,"status":"done"`))), `"done"`},
		{says("user", cached("2h")), `"2h"`},
		{says("user", cached("5m"), cached("1h")), "follows one of 5m"},
		{says("user", slices.Repeat([]string{cached("5m")}, 5)...), "fifth"},
		{inline("image", "image/heic", "aGk="), `"image/heic"`},
		{inline("image", "image/png", ""), "base64 data"},
		{inline("image", "image/jpeg", png), "not the declared type"},
		{inline("document", "text/csv", "aGk="), `"text/csv"`},
		{says("user", media("image", `"type":"url","url":"http://example.com/a"`)), "HTTPS"},
		{says("user", media("image", `"type":"text"`)), `"text" is not one of`},
		{says("user", media("document", `"type":"text","media_type":"text/csv","data":"a"`)), `"text/csv"`},
		{says("user", media("document", `"type":"content","content":[]`)), "must not be empty"},
	})
}

func TestGemini(t *testing.T) {
	turn := func(role string, parts ...string) string {
		return `{"role":"` + role + `","parts":[` + list(parts...) + `]}`
	}
	const (
		standIn  = "skip_thought_signature_validator"
		words    = `{"text":"hi"}`
		signed   = `{"functionCall":{"id":"1","name":"f","args":{}},"thoughtSignature":"` + standIn + `"}`
		unsigned = `{"function_call":{"name":"g"}}`
		f        = `{"functionResponse":{"id":"1","name":"f","response":{}}}`
		g        = `{"function_response":{"name":"g","response":{"output":null}}}`
		blob     = `{"inline_data":{"mime_type":"image/png","data":"` + png + `"}}`
	)
	ask, answer, both := turn("user", words), turn("model", words), turn("model", words, signed, unsigned)
	run(t, "gemini", "contents", []example{
		{list(answer, ask, `{"parts":[`+blob+`]}`, answer, answer), ""},
		{list(ask, both, turn("user", g, f), turn("model", signed), turn("user", f)), ""},
		{list(ask, turn("model", unsigned), turn("user", g), ask), ""},
		{list(ask, both), ""},
		{list(ask, both, turn("user", g)), ""},
		{turn("model", `{"text":"","thoughtSignature":"aGk="}`), ""},
		{turn("user", `{"fileData":{"fileUri":"gs://bucket/a"}}`), ""},
		{`={"system_instruction":{"parts":[` + words + `]},"contents":[]}`, ""},

		{`={"systemInstruction":{"parts":[` + blob + `]},"contents":[]}`, "all text"},
		{turn("system", words), `"system" is not one of`},
		{turn("user"), "parts: must not be empty"},
		{turn("user", text), "type: is an unknown field"},
		{turn("user", `{}`), "exactly one of"},
		{turn("model", `{"text":"hi","functionCall":{"name":"f"}}`), "exactly one of"},
		{turn("user", `{"text":""}`), "text: must not be empty"},
		{turn("model", `{"text":"hi","thoughtSignature":"not base64"}`), "base64 data"},
		{list(ask, turn("model", unsigned, signed)), "no thought signature"},
		{
			list(ask, turn("model", signed), turn("user", f), turn("model", unsigned), turn("user", g)),
			"contents[3].parts[0]: the first call",
		},
		{list(ask, turn("user", signed)), "only a model turn"},
		{both, "must follow a user turn"},
		{list(ask, answer, both), "must follow a user turn"},
		{list(ask, both, ask), "2 calls, but the next turn has 0"},
		{list(ask, both, turn("user", f), turn("user", g)), "2 calls, but the next turn has 1"},
		{list(ask, both, turn("user", f, g, g)), "2 calls, but the next turn has 3"},
		{list(ask, both, turn("model", f, g)), "must not hold responses"},
		{list(ask, both, turn("user", f, g, words)), "share a turn"},
		{list(ask, turn("user", f)), "must follow a turn with calls"},
		{list(ask, both, turn("user", f, f)), "matches no open call"},
		{
			list(ask, both, turn("user", `{"functionResponse":{"id":"2","name":"f","response":{}}}`)),
			"matches no open call",
		},
		{turn("model", `{"functionCall":{"name":""}}`), "name: must not be empty"},
		{turn("model", `{"functionCall":{"name":"f","args":"{}"}}`), "args: must be of type"},
		{turn("user", `{"functionResponse":{"name":"","response":{}}}`), "name: must not be empty"},
		{turn("user", `{"functionResponse":{"name":"f","response":[]}}`), "response: must be of type"},
		{
			turn("user", `{"functionResponse":{"name":"f","response":{},"parts":[`+words+`]}}`),
			"text: is an unknown field",
		},
		{turn("user", `{"inlineData":{"data":"aGk="}}`), "mimeType: is required"},
		{turn("user", `{"inlineData":{"mimeType":"image/png","data":""}}`), "data: must not be empty"},
		{turn("user", `{"inlineData":{"mimeType":"image/png","data":"data:image/png;base64,aGk="}}`), "base64 data"},
		{turn("user", `{"inlineData":{"mimeType":"image/svg+xml","data":"aGk="}}`), "not supported"},
		{turn("user", `{"fileData":{"fileUri":"file-1"}}`), "Cloud Storage address"},
	})
}

// The providers accepted the recorded requests, so a fault in one means that a rule is too strict.
func TestRecordedRequestsPass(t *testing.T) {
	folder := os.Getenv("MNEMO_TEST_DATA")
	if folder == "" {
		t.Skip("MNEMO_TEST_DATA is not set")
	}
	paths, err := filepath.Glob(filepath.Join(folder, "chat", "*.jsonl"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no recorded requests: %v", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		format, _, _ := strings.Cut(filepath.Base(path), ".")
		for i, request := range slices.Collect(bytes.Lines(data)) {
			if faults := Check(format, request); len(faults) > 0 {
				t.Errorf("%s:%d: %q", filepath.Base(path), i+1, faults)
			}
		}
	}
}
