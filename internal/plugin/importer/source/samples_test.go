package source

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/testing/requests"
)

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func entriesOf(c *Conversation) (entries []render.Entry) {
	for i, m := range c.Messages {
		entries = append(entries, render.Entry{Key: strconv.Itoa(i), Message: &m.Message})
	}
	return entries
}

// told is what a person would see of a file: its format, its titles and entries with their times, and its report.
func told(f *File) string {
	lines := []string{string(f.Format)}
	at := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return " @" + t.UTC().Format("2006-01-02 15:04:05")
	}
	for _, m := range f.Memories {
		key := regexp.MustCompile(`-[0-9a-f-]{32,}`).ReplaceAllString(m.Key, "")
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %q %s", key, m.Value.Content, m.Value.Metadata))+at(m.At))
	}
	for _, c := range f.Conversations {
		if c.Title != "" {
			lines = append(lines, "# "+c.Title)
		}
		for _, entry := range entriesOf(c) {
			text := strings.ReplaceAll(render.Text([]render.Entry{entry}), "\n", " ")
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s", text, entry.Message.Metadata))+at(value.TimeOf(entry.Message.At)))
		}
	}
	if len(f.LeftOut) > 0 {
		lines = append(lines, "left out: "+f.DescribeLeftOut())
	}
	return strings.Join(slices.Concat(lines, f.Invalid, f.Warnings), "\n")
}

// samples has the result of each file in testdata. One that starts with ! is a part of its refusal.
var samples = map[string]string{
	"MEMORY.md": "markdown\nmd \"Boat notes > Preferences: Give depths in metres.\" {\"headings\":[\"Boat notes\",\"Preferences\"]}\nmd \"Boat notes > Preferences: **Mooring**: pontoon C,\\nberth 12.\\n- The cleat is loose.\" {\"headings\":[\"Boat notes\",\"Preferences\"]}\nmd \"Boat notes > Engine: Change the impeller every spring.\\n\\n```sh\\n# not a heading\\nwinterise --all\\n```\" {\"headings\":[\"Boat notes\",\"Engine\"]}",
	"chatgpt.json": `chatgpt
# Buoys
user: [image] What is this mark? @2025-03-01 09:00:00
assistant: A north cardinal buoy. @2025-03-01 09:00:02
user: Convert 8 feet. @2025-03-01 09:00:10
assistant: [call] python({"input":"8*0.3048"}) @2025-03-01 09:00:12
tool: [result] 2.4384 @2025-03-01 09:00:13
assistant: It is 2.4 metres. @2025-03-01 09:00:20
left out: conversations without messages (1), hidden messages (2), messages on abandoned branches (1), reasoning (1)`,
	"claude-ai.json": `claude-ai
# Mooring
user: Berth 12 is 9 metres long. @2025-03-01 09:00:01
assistant: [call] repl({"code":"9-8"}) @2025-03-01 09:00:02
user: [result] 1 @2025-03-01 09:00:02
assistant: It fits. @2025-03-01 09:00:02
user: And this one? @2025-03-01 09:00:03
left out: conversations without messages (1), files that the export only names (1), reasoning (1)`,
	"claude-code.jsonl": `claude-code
# Tide file
user: What is in tides.txt? @2025-03-01 09:00:01
assistant: Reading it. [call] Read({"file_path":"tides.txt"}) @2025-03-01 09:00:02
user: [result] Brest 06:40 @2025-03-01 09:00:06
assistant: High water at Brest. @2025-03-01 09:00:07
left out: lines of subagents (1), lines of the type "file-history-snapshot" (1), lines of the type "summary" (1), messages that Claude Code wrote itself (1)`,
	"codex.jsonl": `codex
user: What is in tides.txt? @2025-03-01 09:00:00
assistant: [reasoning] Read the file. @2025-03-01 09:00:00
assistant: [call] shell({"command":["cat","tides.txt"]}) @2025-03-01 09:00:00
tool: [result] {"output":"Brest 06:40","metadata":{"exit_code":0}} @2025-03-01 09:00:00
assistant: High water at Brest. @2025-03-01 09:00:00
left out: lines of the type "event_msg" (3), lines of the type "session_meta" (1), lines of the type "turn_context" (1)`,
	"facts.csv": `csv
berth "Pontoon C, berth 12." {"topic":"boat"}
007 "Says \"ahoy\"\non the radio."`,
	"gemini-cli.json": `!line 7: the item type "user" is not known`,
	"gemini.json": `gemini
system: You are a harbour guide.
user: When is high tide in Brest?
assistant: [reasoning] A lookup is needed. [call] tide({"port":"Brest"})
user: [result] {"high":"06:40"}
assistant: At 06:40.`,
	"langchain.json": `langchain
system: You are a harbour guide.
user: When is high tide in Brest?
assistant: [call] tide({"port":"Brest"})
tool: [result] 06:40
assistant: At 06:40.`,
	"letta.af":        `!line 1: unknown format`,
	"librechat.json":  `!line 8: unknown format`,
	"llamaindex.json": `!line 1: unknown format`,
	"open-webui.json": `!line 2: unknown format`,
	"r1-extra-fields.json": `memories
"Moors at pontoon C." {"created_at":"2025-03-01T09:00:00Z","id":"m1","tags":["boat"]} @2025-03-01 09:00:00
The field "created_at" is stored as metadata.
The field "id" is stored as metadata.
The field "tags" is stored as metadata.`,
	"r2-strings.json": `memories
"Moors at pontoon C."
"Keeps bees."`,
	"s1-timestamps.jsonl": `plain
user: Is the lock open? @2025-03-01 09:00:00
assistant: Until noon. @2025-03-01 09:00:04`,
	"s10-ollama.json": `openai-chat
user: When is high tide in Brest?
assistant: [call] tide({"port":"Brest"})
tool: [result] 06:40
assistant: At 06:40.`,
	"s11-mem0-page.json": `mem0
mem0 "Moors at pontoon C" {"mem0":{"categories":["travel"],"created_at":"2024-05-01T08:00:00-07:00","expiration_date":"2024-06-01","id":"0b0c1d2e-0000-4000-8000-000000000001","updated_at":"2024-05-01T08:00:00-07:00","user_id":"odile"}} @2024-05-01 15:00:00
mem0 "Moors at pontoon F" {"mem0":{"categories":null,"created_at":"2025-05-01T08:00:00-07:00","expiration_date":null,"id":"0b0c1d2e-0000-4000-8000-000000000002","updated_at":"2025-05-01T08:00:00-07:00","user_id":"tomas"}} @2025-05-01 15:00:00
This is one page of several; fetch the others from mem0, and import them too.
The memories of 2 users go into one collection; to keep them apart, import a file for each.`,
	"s12-role-case.jsonl": `openai-chat
user: Note it.
assistant: [call] note({})
tool: [result] saved`,
	"s13-human-ai.jsonl": `plain
user: Is the lock open?
assistant: Until noon.`,
	"s2-vercel-ui.json":    `!line 2: the part type "text" is not known in "parts"`,
	"s3-vercel-model.json": `!line 6: the part type "tool-call" is not known`,
	"s4-bedrock.json":      `!line 2: a part that is an object with the fields ["text"] is not known`,
	"s5-role-text.json":    `!line 2: the message has neither content nor calls; it is an object with the fields ["role" "text"]`,
	"s6-agents-js.json": `openai-responses
user: When is high tide in Brest?
assistant: [call] tide({"port":"Brest"})
tool: [result] 06:40
assistant: At 06:40.`,
	"s7-llamaindex-messages.json": `!line 2: the field "blocks" is not known in a message of this shape`,
	"s8-mcp-names.jsonl": `mcp-memory
mcp "Odile: Keeps bees" {"entity":"Odile","entityType":"person"}
mcp "Odile: Allergic to walnuts" {"entity":"Odile","entityType":"person"}
mcp "Tomas: Allergic to shellfish" {"entity":"Tomas","entityType":"person"}`,
	"s9-input-output.jsonl": `!line 1: "output" is no field of a request, and would be lost; write each conversation as a list of messages with roles`,
	"sharegpt.json":         `!line 2: unknown format`,
	"w1-dangling-call-anthropic.jsonl": `anthropic
user: When is high tide?
assistant: [call] tide({}) [call] wind({})
user: [result] 06:40
user: Are you still there?`,
	"w1-dangling-call.jsonl": `openai-chat
user: When is high tide?
assistant: [call] tide({"port":"Brest"})
user: Are you still there?`,
	"w10-blank-message.jsonl": `openai-chat
user: Ping the buoy.

user: Well?
Nothing in the file shows its provider, so it is read as openai-chat; --format chooses another.`,
	"w2-interleaved.jsonl": `openai-chat
user: When is high tide?
assistant: [call] tide({"port":"Brest"})
user: Hurry, please.
tool: [result] 06:40
assistant: At 06:40.
user: Thanks.`,
	"w3-assistant-first.jsonl": `plain
system: You are a harbour guide.
user: Is the lock open?
assistant: Until noon.
user: And the fuel dock?
assistant: All day.
user: Do they take cards?`,
	"w4-lone-reasoning.jsonl": `openai-responses
user: Plan the crossing.

user: Try again.`,
	"w5-big-last.jsonl": `openai-chat
user: Fetch the tide table.
assistant: [call] tide({"port":"Brest"})
tool: [result] ` + strings.TrimSpace(strings.Repeat("high 06:40 low 12:55 ", 60)),
	"w6-empty-text.jsonl": `anthropic
user: Ping the buoy.

user: Well?`,
	"w7-result-before-call.jsonl": `openai-chat
user: When is high tide?
tool: [result] 06:40
assistant: [call] tide({"port":"Brest"})
assistant: At 06:40.
user: Thanks.`,
	"w8-half-emoji.jsonl": `!line 3: not valid JSON: a string has half of a character, such as \ud83d from an emoji that was cut`,
	"w9-other-provider.jsonl": `openai-chat
user: When is high tide?
assistant: [call] tide({"port":"Brest"})
tool: [result] 06:40
assistant: At 06:40.`,
}

func kindOf(want string) v1alpha1.EntityKind {
	if format, _, _ := strings.Cut(want, "\n"); slices.Contains(Formats(ofMemories), Format(format)) {
		return ofMemories
	}
	return ofTranscript
}

func check(t *testing.T, name, text, want string, options Options) *File {
	t.Helper()
	options.Name = name
	kind := kindOf(want)
	if path.Ext(name) == ".csv" {
		kind = ofMemories
	}
	file, err := Parse(strings.NewReader(text), kind, options)
	if cause, refused := strings.CutPrefix(want, "!"); refused || err != nil {
		if err == nil || !refused || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
		return nil
	}
	if diff := cmp.Diff(want, told(file)); diff != "" {
		t.Errorf("%s: %s", name, diff)
	}
	for _, c := range file.Conversations {
		for _, format := range transcript.Formats {
			prompt, _ := render.Request(format, entriesOf(c), render.Options{})
			if file.Format != codex.format || format != v1alpha1.FormatOpenAIResponses {
				requests.Check(t, name, format, prompt.Body(format))
			} else if faults := requests.Faults(format, prompt.Body(format)); len(faults) > 0 {
				// Codex sends its items without ids, which the API takes and the SDK's types do not.
				t.Errorf("%s: %s", name, faults)
			}
		}
	}
	return file
}

func TestEverySampleIsReadRightlyOrRefused(t *testing.T) {
	files, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if file.IsDir() {
			continue
		}
		name, text := file.Name(), sample(t, file.Name())
		check(t, name, text, samples[name], Options{})
		check(t, name, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), samples[name], Options{})
		other := map[v1alpha1.EntityKind]v1alpha1.EntityKind{ofMemories: ofTranscript, ofTranscript: ofMemories}[kindOf(samples[name])]
		if _, err := Parse(strings.NewReader(text), other, Options{Name: name}); err == nil {
			t.Errorf("%s was read for a %s", name, other)
		}
	}
}

// spoken is a line of Claude Code.
func spoken(uuid, parent, role, id, content string) string {
	return fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%s,"message":{"id":%q,"role":%[1]q,"content":%[5]s}}`+"\n", role, uuid, parent, id, content)
}

// untidyFiles are read with SkipInvalid.
var untidyFiles = []struct{ name, text, want string }{
	{
		"calls at once, a rewind and a compaction in Claude Code",
		spoken("u1", "null", "user", "", `"a"`) +
			spoken("a1", `"u1"`, "assistant", "m1", `[{"type":"tool_use","id":"t1","name":"f","input":{}}]`) +
			spoken("r1", `"a1"`, "user", "", `[{"type":"tool_result","tool_use_id":"t1","content":"one"}]`) +
			spoken("a2", `"a1"`, "assistant", "m1", `[{"type":"tool_use","id":"t2","name":"g","input":{}}]`) +
			spoken("r2", `"a2"`, "user", "", `[{"type":"tool_result","tool_use_id":"t2","content":"two"}]`) +
			spoken("u2", `"r2"`, "user", "", `"taken back"`) + spoken("a3", `"u2"`, "assistant", "m2", `"too"`) +
			spoken("u3", `"r2"`, "user", "", `"b"`) +
			`{"type":"system","uuid":"s","parentUuid":null,"logicalParentUuid":"u3"}` + "\n" + `{"type":"user","uuid":"lost","mess` + "\n" +
			spoken("a4", `"lost"`, "assistant", "m3", `"c"`),
		`claude-code
user: a
assistant: [call] f({}) [call] g({})
user: [result] one [result] two
user: b
assistant: c
left out: lines of the type "system" (1), messages on abandoned branches (2)
line 10: the file is truncated, or this line is: the JSON value that starts here has no end`,
	},
	{
		"a turn rolled back in Codex",
		`{"type":"response_item","payload":{"type":"message","role":"user","content":"a"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":"b"}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":"c"}}
{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}`,
		"codex\nuser: a\nleft out: messages on abandoned branches (2)",
	},
	{
		"a null node, a hidden result and a missing mapping in ChatGPT",
		`[{"title":"lost","current_node":"x"},{"title":"T","current_node":"d","mapping":{
"a":{"children":["b"],"message":{"author":{"role":"user"},"content":{"content_type":"text","parts":["a"]}}},"b":null,
"c":{"parent":"b","message":{"author":{"role":"assistant"},"recipient":"bio","content":{"content_type":"text","parts":["Sails."]}}},
"d":{"parent":"c","message":{"author":{"role":"tool"},"metadata":{"is_visually_hidden_from_conversation":true},"content":{"content_type":"text","parts":["Saved."]}}}}}]`,
		"chatgpt\n# T\nuser: a\nassistant: [call] bio({\"input\":\"Sails.\"})\ntool: [result] Saved.\nleft out: conversations without messages (1)",
	},
	{
		"an answer asked for again in Claude.ai",
		`{"chat_messages":[{"uuid":"a","parent_message_uuid":"0","sender":"human","text":"a"},{"uuid":"b","parent_message_uuid":"a","sender":"assistant","text":"old"},{"uuid":"c","parent_message_uuid":"a","sender":"assistant","text":"new"}]}`,
		"claude-ai\nuser: a\nassistant: new\nleft out: messages on abandoned branches (1)",
	},
	{
		"LangChain around Anthropic's blocks",
		`{"messages":[{"type":"ai","content":[{"type":"thinking"},"a",{"type":"tool_use","id":"c"}],"tool_calls":[{"id":"c","name":"f","args":{"n":1.10}}]},{"type":"tool","content":"r","tool_call_id":"c"}]}`,
		"langchain\nassistant: a [call] f({\"n\":1.10})\ntool: [result] r\nleft out: reasoning (1)",
	},
	{
		"a log with ids and times of several kinds",
		`{"id":7,"role":"user","content":"a","created_at":1740819600000}
{"role":"AI","content":"b","created_at":"2025-03-01 09:00:04.5"}
{"role":"user","content":"c","created_at":"01/02/2025"}
{"role":"user","content":"half \ud83d"}`,
		`plain
user: a {"id":7} @2025-03-01 09:00:00
assistant: b @2025-03-01 09:00:04
user: c {"created_at":"01/02/2025"}
line 4: not valid JSON: a string has half of a character, such as \ud83d from an emoji that was cut
"created_at" has times without a zone, which are read as UTC.
"created_at" has values that are not times such as 2026-01-31T09:00:00Z; those entries get the import's time.`,
	},
	{
		"the messages of log",
		`[{"index":4,"time":"2026-01-01T00:00:00Z","role":"user","content":"a","at":"2025-03-01T09:00:00Z","metadata":{"n":1},"etag":"x"},
{"index":5,"time":"2026-01-01T00:00:00Z","role":"assistant","content":"b","format":"gemini","message":{"role":"model","parts":[{"text":"b"}]}}]`,
		"mnemo-log\nuser: a {\"n\":1} @2025-03-01 09:00:00\nassistant: b @2026-01-01 00:00:00",
	},
	{
		"mem0 with an empty entry and its messages", `[{"id":"1","memory":""},{"id":"2","memory":"a","messages":[]}]`,
		"mem0\nmem0-2 \"a\" {\"mem0\":{\"id\":\"2\",\"messages\":[]}}\nleft out: entries without text (1)",
	},
	{
		"notes.md", "---\nname: Boat\n---\nTitle\n=====\n<!-- hint -->\n\n1. One\n\n   more\n2) Two\n\n***\n\n### Deep #\n> Quoted\n\n| a | b |\n|---|---|\n\n# Next\n\n    code\n",
		`markdown
md "Title: One\n\nmore" {"frontMatter":{"name":"Boat"},"headings":["Title"]}
md "Title: Two" {"frontMatter":{"name":"Boat"},"headings":["Title"]}
md "Title > Deep: > Quoted" {"frontMatter":{"name":"Boat"},"headings":["Title","Deep"]}
md "Title > Deep: | a | b |\n|---|---|" {"frontMatter":{"name":"Boat"},"headings":["Title","Deep"]}
md "Next: code" {"frontMatter":{"name":"Boat"},"headings":["Next"]}
left out: comments (1)`,
	},
	{
		"excel.csv", "sep=;\nMy facts;;\n;;\n Key ;CONTENT;Date;\n1,5;a, b;2025-03-01T09:00:00Z;\n;;;\nx;5\" nail;;\ny;;2025;\nz;a;b;c;d\n",
		`csv
1,5 "a, b" {"Date":"2025-03-01T09:00:00Z"} @2025-03-01 09:00:00
left out: rows above the header (2)
line 7: a cell with a " in it must be in quotes, with that " doubled
line 8: content: must not be blank
line 9: the row has 5 cells, and the header 4; put a cell with ';' or a line break in quotes
"Date" has values that are not times such as 2026-01-31T09:00:00Z; those entries get the import's time.`,
	},
	{"never.md", "# A\n## Empty\n## B\n**Never:**\n- call\n\n# End\n", `markdown
md "A > B: **Never:**" {"headings":["A","B"]}
md "A > B: **Never:** call" {"headings":["A","B"]}
left out: headings with nothing under them (2)`},
	{
		"LangChain's dumpd", `[{"lc":1,"type":"constructor","id":["langchain","SystemMessage"],"kwargs":{"content":"s"}},
{"lc":1,"type":"constructor","id":["langchain","AIMessage"],"kwargs":{"content":"","name":"Pilot One","additional_kwargs":{"refusal":"No."}}}]`,
		"langchain\nsystem: s\nassistant: No.",
	},
	{
		"a subagent's log, with a prompt typed meanwhile",
		`{"type":"user","isSidechain":true,"message":{"role":"user","content":"a"}}` + "\n" + `{"type":"attachment","uuid":"q","attachment":{"type":"queued_command","prompt":"b"}}`,
		"claude-code\nuser: a\nuser: b",
	},
	{"Ollama's images", `{"role":"user","content":"a","images":["iVBORw0KGgoAAAAN"]}`, "openai-chat\nuser: a [image]"},
	{
		"a request to Google's SDK", `{"config":{"system_instruction":"s"},"contents":[{"role":"user","parts":["a"]}]}`,
		"gemini\nsystem: s\nuser: a\nleft out: the field \"config\" of requests (1)",
	},
	{"typed.csv", "key, content\rk, \"a,\nb\"\r", "csv\nk \"a,\\nb\""},
	{"tabs.csv", "content\tn\n a\t1\n", "csv\n\" a\" {\"n\":\"1\"}"},
	{"other.csv", "Fact;Topic\na;b\n", `!the header has ["Fact" "Topic"]. Name the one with the text in --content-column`},
	{"twice.csv", "content,n,N\na,1,2\n", `!the column "N" twice`},
	{"open.csv", "content\n\"a\nb\n", "!line 2: a cell in quotes does not end"},
}

func TestFilesAsToolsAndPeopleReallyWriteThem(t *testing.T) {
	for _, file := range untidyFiles {
		check(t, file.name, file.text, file.want, Options{SkipInvalid: true})
	}
	check(t, "-", "Fact;n\na;1\n", "csv\n\"a\" {\"n\":\"1\"}", Options{ContentColumn: "fact"})
}

func TestAnAppendTakesTypesThatAnImportDoesNotKnow(t *testing.T) {
	const item = `{"type":"dream","timestamp":1740819600}`
	if file, err := ParseMessages(item, formatResponses); err != nil || file.Conversations[0].Messages[0].JSON != item {
		t.Errorf("got %v", err)
	}
}

func TestManyBadEntriesAreListedInLinearTime(t *testing.T) {
	const count = 100_000
	start := time.Now()
	text := "[" + strings.Repeat(`{"content":7},`, count) + `{"content":"a"}]`
	file, err := Parse(strings.NewReader(text), ofMemories, Options{SkipInvalid: true})
	if err != nil || len(file.Invalid) != count || time.Since(start) > 30*time.Second {
		t.Fatalf("listed %d in %v: %v", len(file.Invalid), time.Since(start), err)
	}
	if last := file.Invalid[count-1]; !strings.HasPrefix(last, fmt.Sprint("line 1, column ", 14*count-1)) {
		t.Errorf("the last is %s", last)
	}
}
