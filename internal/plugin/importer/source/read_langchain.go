package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
)

// langChain reads the output of messages_to_dict, and messages that were dumped one by one.
var langChain = reader{
	format: "langchain", kind: v1alpha1.KindTranscript, read: readLangChain,
	recognises: func(entry object) bool {
		o := firstMessage(entry)
		kind, data := langChainMessage(o)
		isFlat := !o.has("role") && (kind == "human" || kind == "ai" || o.has("additional_kwargs"))
		return kind != "" && data.has("content") && (o.hasAny("data", "lc") || isFlat)
	},
}

// langChainMessage returns the type and the fields of a message, in any of the three ways that LangChain dumps one.
func langChainMessage(entry object) (kind string, data object) {
	kind, data = entry.text("type"), entry
	if entry.has("data") {
		data = entry.object("data")
	} else if class := entry.members["id"].elements(); entry.has("lc", "kwargs") && len(class) > 0 {
		kind, data = class[len(class)-1].text(), entry.object("kwargs")
	}
	if kind = strings.TrimSuffix(strings.TrimSuffix(kind, "Chunk"), "Message"); strings.EqualFold(kind, "chat") {
		kind = data.text("role")
	}
	return kind, data
}

func readLangChain(f *File, entries []node) error {
	requests, err := f.requests(entries)
	if err != nil {
		return err
	}
	return f.readEach(requests, f.addLangChainMessage)
}

func (f *File) addLangChainMessage(c *Conversation, entry object) error {
	kind, data := langChainMessage(entry)
	role, calls, raw := neutral.RoleNamed(kind), langChainCalls(data), data.object("additional_kwargs")
	if role == "" {
		return entry.errorf("the message type %.40q is not known", kind)
	}
	if !data.members["content"].isSet() && len(calls) == 0 {
		return entry.errorf("the message has neither content nor calls")
	}
	content, err := f.langChainContent(data.members["content"], len(calls) > 0)
	if err != nil {
		return err
	}
	if raw.firstSet("reasoning_content", "reasoning") != "" {
		f.leaveOut("reasoning", 1)
	}
	if data.members["artifact"].isSet() {
		f.leaveOut("artifacts of tools, which no model saw", 1)
	}
	if role == v1alpha1.RoleTool {
		result := neutral.Part{Kind: neutral.Result, ID: data.text("tool_call_id"), Content: content}
		if result.ID == "" {
			result.Name, result.CallType = data.text("name"), neutral.LegacyCall
		}
		m := neutral.Message{Role: v1alpha1.RoleUser, Parts: []neutral.Part{result}}
		return f.addSaid(c, data, v1alpha1.FormatOpenAIChat, m)
	}
	content = append(content, neutral.Said(raw.text("refusal")))
	m := neutral.Message{Role: role, Parts: slices.Concat(content, calls)}
	if name := data.text("name"); name != "" { // only a provider's message can say who spoke
		m.Origin = neutral.Origin{Format: v1alpha1.FormatOpenAIChat, Stored: jsontree.Object{}.WithText("name", name)}
	}
	return f.addSaid(c, data, v1alpha1.FormatOpenAIChat, m)
}

// langChainCalls takes the calls that LangChain parsed or failed to, or else those that the provider gave it.
func langChainCalls(data object) (calls []neutral.Part) {
	found := slices.Concat(data.objects("tool_calls"), data.objects("invalid_tool_calls"))
	if raw := data.object("additional_kwargs"); len(found) == 0 {
		if found = raw.objects("tool_calls"); raw.members["function_call"].isSet() {
			found = append(found, raw.object("function_call"))
		}
	}
	for i, call := range found {
		tool := call
		if call.has("function") {
			tool = call.object("function")
		}
		arguments := tool.members[tool.firstSet("args", "arguments")].compact()
		id := cmp.Or(call.text("id"), madeID(i, tool.text("name")))
		calls = append(calls, neutral.Part{Kind: neutral.Call, ID: id, Name: tool.text("name"), Text: arguments})
	}
	return calls
}

func (f *File) langChainContent(content node, hasCalls bool) (parts []neutral.Part, _ error) {
	if content.isSet() && content.kind() != '"' && content.kind() != '[' {
		return nil, content.errorf(`"content" must be text or a list of parts, not %s`, content.describe())
	}
	if content.kind() == '"' {
		return []neutral.Part{neutral.Said(content.text())}, nil
	}
	for _, element := range content.elements() {
		block := element.object()
		url := cmp.Or(block.text("url"), block.text("image_url"), block.object("image_url").text("url"))
		if data := cmp.Or(block.text("base64"), block.text("data")); data != "" {
			url = neutral.DataURL(block.text("mime_type"), data)
		}
		switch kind := block.text("type"); {
		case element.kind() == '"':
			parts = append(parts, neutral.Said(element.text()))
		case kind == "text" && block.members["text"].kind() == '"':
			parts = append(parts, neutral.Said(block.text("text")))
		case (kind == "image" || kind == "image_url") && url != "":
			parts = append(parts, image(url))
		case hasCalls && (kind == "tool_use" || kind == "tool_call" || kind == "function_call"): // it repeats one
		case kind == "thinking" || kind == "redacted_thinking" || kind == "reasoning":
			f.leaveOut("reasoning", 1)
		default:
			return nil, block.errorf("a part of the type %.40q, which is %s, is not known", kind, block.describe())
		}
	}
	return parts, nil
}
