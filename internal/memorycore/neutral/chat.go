package neutral

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
)

// LegacyCall is the Type of a call in the older function calling of openai-chat, which has no ids.
const LegacyCall = "legacy function_call"

// chatResponseMembers are those that only a response has, or that an SDK adds to it.
var chatResponseMembers = []string{"finish_reason", "stop_reason", "logprobs", "usage", "index", "parsed"}

var notInSpeakerName = regexp.MustCompile(`[\s<|\\/>]`)

func readChat(o jsontree.Object) Message {
	origin := Origin{chat, o.Without(chatResponseMembers...).Without("images")}
	m := Message{Role: speaker(o.Text("role")), Origin: origin, Parts: readContent(o, "content", chat, readChatPart)}
	for _, data := range jsontree.ParseArray(o.Get("images")) { // Ollama has bare base64, beside the content
		image := Part{Kind: Media, Type: "image", URL: DataURL("", jsontree.ParseString(data))}
		image.URL = DataURL(image.inline())
		m.Parts = append(m.Parts, image)
	}
	if RoleNamed(o.Text("role")) == v1alpha1.RoleTool {
		name := o.Text("name", "tool_name")
		id := idOrName(o.Text("tool_call_id"), name)
		result := Part{Kind: Result, Type: "result", ID: id, Name: name, Content: m.Parts, Origin: origin}
		return Message{Role: m.Role, Parts: []Part{result}, Origin: Origin{Format: chat}}
	}
	if refusal := o.Text("refusal"); refusal != "" && len(m.Parts) == 0 {
		m.Parts = append(m.Parts, Said(refusal))
	}
	// These stay members of the message. They are parts too, so that another format can list them as left out.
	for _, member := range o.Only("reasoning_content", "reasoning", "thinking", "audio") {
		if jsontree.TextOrJSON(member.Value) != "" {
			kind := Reasoning
			if member.Name == "audio" {
				kind = Other
			}
			m.Parts = append(m.Parts, Part{Kind: kind, Type: member.Name, Origin: Origin{Format: chat}})
		}
	}
	for _, call := range o.Objects("tool_calls") {
		kind := cmp.Or(call.Text("type"), "function")
		m.Parts = append(m.Parts, chatCall(kind, call.Text("id"), call.Object(kind), call))
	}
	if call := o.Object("function_call"); call != nil {
		m.Parts = append(m.Parts, chatCall(LegacyCall, "", call, call))
	}
	return m
}

func chatCall(kind, id string, tool, stored jsontree.Object) Part {
	name, arguments := tool.Text("name"), jsontree.TextOrJSON(tool.First("arguments", "input"))
	origin := Origin{chat, stored}
	return Part{Kind: Call, Type: kind, ID: idOrName(id, name), Name: name, Text: arguments, Origin: origin}
}

func readChatPart(block jsontree.Object) Part {
	p := Part{Kind: Other, Origin: Origin{chat, block}}
	switch block.Text("type") {
	case "text", "refusal":
		p.Kind, p.Text = Text, block.Text("text", "refusal")
	case "image_url":
		if p.Kind, p.URL = Media, block.Object("image_url").Text("url"); p.URL == "" {
			p.URL, p.Stored = block.Text("image_url"), nil // LangChain allows the bare address
		}
	case "file":
		p.Kind, p.URL, p.Name = Media, block.Object("file").Text("file_data"), block.Object("file").Text("filename")
	case "input_audio":
		p.Kind = Media
	}
	return p
}

func writeChat(m Message) []jsontree.Object {
	results, parts := Split(m.Parts, Result)
	written := writeEach(results, writeChatResult)
	if len(parts) == 0 {
		return written
	}
	calls, content := Split(parts, Call)
	content = slices.DeleteFunc(content, func(p Part) bool { return p.Kind >= Reasoning && p.Stored == nil })
	o := m.storedAs(chat).WithText("role", string(m.Role))
	if name := o.Text("name"); name != "" {
		o = o.WithText("name", notInSpeakerName.ReplaceAllString(name, "_"))
	}
	if len(content) > 0 || o.First("content") != nil {
		o = withContent(o, "content", content, writeChatPart)
	}
	if last := len(calls) - 1; last >= 0 && calls[last].Type == LegacyCall {
		calls = calls[:last] // it is still a member
	}
	if len(calls) > 0 {
		o = o.WithObjects("tool_calls", writeEach(calls, writeChatCall))
	} else if o.First("tool_calls") != nil {
		o = o.Without("tool_calls")
	}
	return append(written, o)
}

func writeChatCall(p Part) jsontree.Object {
	stored, kind, input := p.storedAs(chat), "function", "arguments"
	if stored != nil && p.Type == "custom" {
		kind, input = "custom", "input"
	}
	tool := stored.Object(kind).Without("parsed_arguments", "index").WithText("name", p.Name)
	tool = tool.WithText(input, argumentsText(chat, p))
	return stored.Without("index").WithText("id", p.ID).WithText("type", kind).WithObject(kind, tool)
}

func writeChatResult(p Part) jsontree.Object {
	o := p.storedAs(chat)
	if p.CallType == LegacyCall {
		return o.WithText("role", "function").WithText("name", p.Name).WithText("content", JoinedText(p.Content))
	}
	o = o.Without("tool_name").WithText("role", "tool").WithText("tool_call_id", p.ID)
	return withContent(o, "content", p.Content, writeChatPart)
}

func writeChatPart(p Part) jsontree.Object {
	switch {
	case p.storedAs(chat) != nil:
		return p.Stored
	case p.Kind == Text:
		return typed("text").WithText("text", p.Text)
	case p.isImage():
		return typed("image_url").WithObject("image_url", jsontree.Object{}.WithText("url", p.URL))
	}
	return typed("file").WithObject("file", fileMembers(nil, p))
}

// fileMembers adds a document, as both of OpenAI's formats have it.
func fileMembers(o jsontree.Object, p Part) jsontree.Object {
	return o.WithText("filename", cmp.Or(p.Name, "document.pdf")).WithText("file_data", p.URL)
}
