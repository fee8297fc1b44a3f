package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	ofMemories   = v1alpha1.KindMemories
	ofTranscript = v1alpha1.KindTranscript
)

// listing is a file's format, then a line for each entry. Derived keys are cut to their tool and their count.
func listing(f *File) []string {
	lines := []string{string(f.Format)}
	for _, m := range f.Memories {
		key := m.Key
		if strings.HasPrefix(key, "mcp-") && f.Format == mcpMemory.format {
			key = "mcp" + key[36:]
		}
		lines = append(lines, strings.TrimSpace(key+" "+value.Marshal(m.Value)))
	}
	for i, c := range f.Conversations {
		for _, m := range c.Messages {
			if m.Format == "" {
				m.JSON = string(m.Role) + ": " + m.Content
			}
			lines = append(lines, fmt.Sprint(i, " ", m.JSON))
		}
	}
	return lines
}

var goodFiles = []struct {
	name string
	kind v1alpha1.EntityKind
	text string
	want []string
}{
	{
		"lines with equal text and exact values", ofMemories,
		`{"content":"tea","metadata":{"ref":12345678901234567890123,"gone":null,"z":-0,"p":1.10}}
{"content":"tea","metadata":null}
{"content":" 茶 🍵 ","key":"k","metadata":{}}
`,
		[]string{
			"memories", `{"content":"tea","metadata":{"gone":null,"p":1.10,"ref":12345678901234567890123,"z":-0}}`,
			`{"content":"tea","metadata":null}`, `k {"content":" 茶 🍵 ","metadata":{}}`,
		},
	},
	{
		"the output of get", ofMemories,
		`{"basis":{},"items":[{"id":"0193a000-0000-7000-8000-000000000001","content":"a","createdAt":"2026-01-01T00:00:00Z"}]}` + "\n",
		[]string{"memories", `id-0193a000-0000-7000-8000-000000000001 {"content":"a"}`},
	},
	{
		"YAML that version 1.1 would misread", ofMemories,
		`# notes
- content: no
  metadata: &m {n: 3, on: off, big: 12345678901234567890123, p: 1.10, gone: ~, day: 2026-01-02, ok: True, zip: "010"}
- key: two
  content: |
    first
    second
---
content: again
metadata: [&x {a: 1}, *x]
`,
		[]string{
			"memories",
			`{"content":"no","metadata":{"big":12345678901234567890123,"day":"2026-01-02","gone":null,"n":3,"ok":true,"on":"off","p":1.10,"zip":"010"}}`,
			`two {"content":"first\nsecond\n"}`, `{"content":"again","metadata":[{"a":1},{"a":1}]}`,
		},
	},
	{
		"mem0 from Python, with a graph", ofMemories,
		`{"results":[{"id":"7","memory":"a","metadata":null,"created_at":"then","user_id":"u"},{"memory":"a","metadata":{"mem0":1}}],` +
			`"relations":[{"source":"u","relationship":"likes","target":"tea"}]}` + "\n",
		[]string{
			"mem0", `mem0-7 {"content":"a","metadata":{"mem0":{"created_at":"then","id":"7","user_id":"u"}}}`,
			`{"content":"a","metadata":{"mem0":{"metadata":{"mem0":1}}}}`,
			`mem0-` + value.Digest(`["u","likes","tea"]`) + ` {"content":"u likes tea","metadata":{"mem0":{"relationship":"likes","source":"u","target":"tea"}}}`,
		},
	},
	{
		"mem0 from JavaScript", ofMemories, `[{"id":"7","memory":"a","createdAt":"then","metadata":{"tier":2}}]` + "\n",
		[]string{"mem0", `mem0-7 {"content":"a","metadata":{"mem0":{"createdAt":"then","id":"7"},"tier":2}}`},
	},
	{
		"MCP memory, with and without types", ofMemories,
		`{"type":"entity","name":"Ann","entityType":"person","observations":["tall","tall"],"version":1}
{"name":"Bo","entityType":"cat","observations":[]}
{"from":"Ann","to":"Bo","relationType":"feeds"}
`,
		[]string{
			"mcp-memory", `mcp {"content":"Ann: tall","metadata":{"entity":"Ann","entityType":"person","version":1}}`,
			`mcp-2 {"content":"Ann: tall","metadata":{"entity":"Ann","entityType":"person","version":1}}`,
			`mcp {"content":"Bo","metadata":{"entity":"Bo","entityType":"cat"}}`,
			`mcp {"content":"Ann feeds Bo","metadata":{"from":"Ann","relationType":"feeds","to":"Bo"}}`,
		},
	},
	{
		"a message a line", ofTranscript, `{"role":"user","content":"hi"}` + "\n" + `{"role":"assistant","content":"yo"}` + "\n",
		[]string{"plain", "0 user: hi", "0 assistant: yo"},
	},
	{
		"an array with null content", ofTranscript, `[{"role":"assistant","content":null,"tool_calls":[{"id":"q","function":{"name":"f"},"n":1.0}]}]` + "\n",
		[]string{"openai-chat", `0 {"role":"assistant","content":null,"tool_calls":[{"id":"q","function":{"name":"f"},"n":1.0}]}`},
	},
	{
		"a conversation a line, of which one shows the provider", ofTranscript,
		`{"messages":[{"role":"user","content":"a"}]}` + "\n" + `{"system":[{"type":"text","text":"s"}],"messages":[{"role":"user","content":"b"}]}` + "\n",
		[]string{"anthropic", `0 {"role":"user","content":"a"}`, `1 {"role":"system","content":[{"type":"text","text":"s"}]}`, `1 {"role":"user","content":"b"}`},
	},
	{
		"instructions and a string as input", ofTranscript, `{"instructions":"be brief","input":"hi"}` + "\n",
		[]string{"openai-responses", `0 {"role":"system","content":"be brief"}`, `0 {"role":"user","content":"hi"}`},
	},
	{
		"items without a role", ofTranscript, `[{"type":"function_call","call_id":"q"}]` + "\n",
		[]string{"openai-responses", `0 {"type":"function_call","call_id":"q"}`},
	},
}

func TestEveryFormatReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	savers := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"blank lines":      func(s string) string { return "\n\n" + s + "\n\n" },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"pretty": func(s string) string {
			var pretty bytes.Buffer
			for line := range strings.Lines(s) {
				if json.Indent(&pretty, []byte(line), "", "  ") != nil {
					return s
				}
			}
			return pretty.String()
		},
	}
	for _, file := range goodFiles {
		for saved, save := range savers {
			t.Run(file.name+"/"+saved, func(t *testing.T) {
				got, err := Parse(strings.NewReader(save(file.text)), file.kind, Options{})
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(file.want, listing(got)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

var badFiles = []struct {
	kind       v1alpha1.EntityKind
	text, want string
}{
	{ofMemories, " \n", "the file is empty"},
	{ofMemories, `{"results":[]}`, "holds no memories"},
	{ofMemories, "{\"content\":\"a\"}\n{\"content\":\"b", "line 2: the file is truncated"},
	{ofMemories, "{\"content\":\"a\"\n{\"content\":\"b\"}", "line 1: the file is truncated, or this line is"},
	{ofMemories, "{\"content\":\n\"a\"\n{}", "starts on line 1"},
	{ofMemories, "{\"content\":\"a\"}\n{\"content\":\"caf\xe9\"}", "line 2: not valid UTF-8"},
	{ofMemories, "\ufeff- content: caf\xe9", "line 1: not valid UTF-8"},
	{ofMemories, "\xff\xfec\x00:\x00 \x00\x00\xd8a\x00", "not valid UTF-16"},
	{ofMemories, `{"content":"\ud83d"}`, "line 1: not valid JSON"},
	{ofMemories, `{'results': [{'memory': 'a', 'metadata': None}]}`, "line 1: not valid JSON"},
	{ofMemories, "[\n{\"content\":\"a\"},\n{\"content\":\" \"}]", "line 3: content: must not be blank"},
	{ofMemories, "[" + strings.Repeat(`{"content":"a"},`, 10) + `{"content":7}]`, `line 1, column 173: "content" must be a string`},
	{ofMemories, `{"content":"a","content":"b"}`, `"content" is given twice`},
	{ofMemories, `{"content":"a","n":1,"metadata":{"n":2}}`, `the field "n" cannot be added`},
	{ofMemories, "# Notes\n- a\n  - b\n", "could be YAML or Markdown"},
	{ofMemories, "PK\x03\x04", "zip archive"},
	{ofMemories, "{\"content\":\"a\",\"key\":\"k\"}\n{\"content\":\"b\",\"key\":\"k\"}", `line 2: the entry on line 1 has the key "k"`},
	{ofMemories, `{"content":"a","metadata":` + strings.Repeat("[", 65) + strings.Repeat("]", 65) + `}`, "deeper than 64"},
	{ofMemories, `{"text":"a"}`, `unknown format: found an object with the fields ["text"]`},
	{ofMemories, "{\"memory\":\"a\"}\n{\"content\":\"b\"}", `line 2: "memory" is missing`},
	{ofMemories, `{"name":"a","observations":[{}]}`, "an observation must be a string"},
	{ofMemories, "\n```json\n{\"content\":\"a\"}\n```", "line 2: a Markdown fence"},
	{ofMemories, "{\"content\":\"cut\r\n", "line 1: the file is truncated"},
	{ofMemories, "content,key\na,b\n", "not JSON, JSON Lines or YAML"},
	{ofMemories, "- content: a\n- content: b\n  metadata:\n    zip: 010\n", "line 4: YAML readers disagree on 010"},
	{ofMemories, "- content: a\n\n- content: 42\n", `line 3: "content" must be a string`},
	{ofMemories, "content: a\nmetadata: &a [*a]\n", "an alias holds itself"},
	{ofMemories, aliasBomb(), "aliases expand"},
	{ofMemories, "apiVersion: v1\nkind: Memories\n", "kubectl apply"},
	{ofMemories, `[{"role":"user","content":"a"}]`, "import it into transcript/NAME"},
	{ofTranscript, `{"type":"entity","name":"a","observations":[]}`, "import them into memories/NAME"},
	{ofTranscript, `[]`, "holds no messages"},
	{ofTranscript, "[{\"role\":\"user\",\"content\":\"a\"}]\n{\"messages\":[]}", "line 2: the conversation has no list of messages"},
	{ofTranscript, `{"messages":[{"from":"human"}]}`, `a message has a "role"`},
	{ofTranscript, "{\"role\":\"user\",\"content\":\"a\"}\n{\"role\":\"narrator\",\"content\":\"b\"}", `line 2: the role "narrator" is not known`},
	{ofTranscript, `{"role":"assistant","content":null}`, "line 1: the message has neither content nor calls"},
	{ofTranscript, `{"type":"dream"}`, `the item type "dream" is not known`},
	{ofTranscript, `{"role":"user","content":[{"type":"hologram"}]}`, `the part type "hologram" is not known`},
	{ofTranscript, `{"role":"assistant","content":"a","toolInvocations":[{"toolName":"f"}]}`, `"toolInvocations" is not known`},
	{ofTranscript, `{"role":"assistant","content":"","tool_calls":[{"name":"f","args":{}}]}`, `must have a "function" with a name`},
	{ofTranscript, `{"messages":[{"role":"user","content":"a"}],"chosen":"b"}`, `"chosen" is no field of a request`},
	{ofTranscript, `[{"content":"a"}]`, "import them into memories/NAME"},
	{ofTranscript, `{"type":"remove","data":{"content":""}}`, `the message type "remove" is not known`},
	{ofTranscript, `{"current_node":"a","mapping":{"a":{"parent":"b"},"b":{"parent":"a"}}}`, "form a circle"},
	{ofTranscript, `{"current_node":"a","mapping":{"a":{"message":{"author":{"role":"user"},"content":{"content_type":"smell"}}}}}`, `the content type "smell" is not known`},
	{ofTranscript, `{"title":"t","mapping":{"r":{},"a":{"parent":"r","message":{}},"b":{"parent":"r","message":{}}}}`, "several branches"},
	{ofTranscript, `{"chat_messages":[{"sender":"human","content":[{"type":"smell"}]}]}`, `the block type "smell" is not known`},
	{ofTranscript, `{"type":"response_item","payload":{"type":"dream"}}`, `the item type "dream" is not known`},
	{ofTranscript, "{\"system\":\"s\",\"messages\":[{\"role\":\"user\"}]}\n{\"input\":\"a\"}", "line 2: this looks like openai-responses, but line 1 like anthropic"},
}

func aliasBomb() string {
	var text strings.Builder
	text.WriteString("a0: &a0 [x, x]\n")
	for i := 1; i < 40; i++ {
		fmt.Fprintf(&text, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return text.String()
}

func TestABadFileIsRefusedWithItsLineAndCause(t *testing.T) {
	for _, file := range badFiles {
		if _, err := Parse(strings.NewReader(file.text), file.kind, Options{}); err == nil || !strings.Contains(err.Error(), file.want) {
			t.Errorf("%.60q: got %v, want %s", file.text, err, file.want)
		}
	}
}
