package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
)

// mediaTypes are the providers' names for parts whose data is not text.
var mediaTypes = map[string]PartKind{
	"image": PartImage, "image_url": PartImage, "input_image": PartImage, "computer_screenshot": PartImage,
	"audio": PartAudio, "input_audio": PartAudio, "output_audio": PartAudio,
	"file": PartFile, "input_file": PartFile, "document": PartFile, "container_upload": PartFile,
}

// bookkeeping names the members that hold nothing for a reader.
var bookkeeping = []string{
	"type", "role", "id", "status", "phase", "signature", "data", "media_type",
	"cache_control", "annotations", "citations", "logprobs", "fingerprint", "callId", "providerData",
}

func (c *Content) add(kind PartKind, text string) {
	c.Parts = append(c.Parts, Part{Kind: kind, Text: text})
	c.speaks = c.speaks || kind != PartText || strings.TrimSpace(text) != ""
}

// addResult adds a result, and then its content, which is not the message's own speech.
func (c *Content) addResult(id, tool string, addContent func()) {
	c.Parts = append(c.Parts, Part{Kind: PartResult, CallID: id, Tool: tool})
	spoke := c.speaks
	addContent()
	c.speaks = spoke
}

func (c *Content) addChatMessage(message jsontree.Object) {
	if c.Role == v1alpha1.RoleTool || c.Role == "function" {
		// Ollama and the older function calling have no ids, and answer a call by its name.
		c.Role = v1alpha1.RoleTool
		tool := message.Text("name", "tool_name")
		c.addResult(cmp.Or(message.Text("tool_call_id"), ByName(tool)), tool, func() {
			c.addValue(PartText, message.Get("content"))
		})
		return
	}
	c.addValue(PartReasoning, message.Get("reasoning_content"))
	c.addValue(PartText, message.Get("content"))
	c.addValue(PartText, message.Get("refusal"))
	for range jsontree.ParseArray(message.Get("images")) {
		c.add(PartImage, "")
	}
	if audio := message.Object("audio"); audio != nil {
		c.add(PartAudio, audio.Text("transcript"))
	}
	for _, call := range message.Objects("tool_calls") {
		tool := call.Object(cmp.Or(call.Text("type"), "function"))
		c.addCall(tool, cmp.Or(call.Text("id"), ByName(tool.Text("name"))))
	}
	if call := message.Object("function_call"); call != nil {
		c.addCall(call, ByName(call.Text("name")))
	}
}

// ResponsesLink says whether an item of the Responses API is a call or a result, and by which id the two are joined.
// The kind is empty for any other item. Without an id, the provider ran the tool as a step of its own answer.
// The Agents SDK for JavaScript spells the id callId, and ends the types of its results in _result.
func ResponsesLink(item jsontree.Object) (kind PartKind, id string) {
	switch name, id := item.Text("type"), item.Text("call_id", "callId"); {
	case name == "mcp_approval_request":
		return PartCall, item.Text("id")
	case name == "mcp_approval_response":
		return PartResult, item.Text("approval_request_id")
	case name == "local_shell_call_output":
		return PartResult, cmp.Or(id, item.Text("id"))
	case name == "program", strings.HasSuffix(name, "_call"):
		return PartCall, id
	case strings.HasSuffix(name, "_output"), strings.HasSuffix(name, "_call_result"):
		return PartResult, id
	}
	return "", ""
}

func (c *Content) addResponsesItem(item jsontree.Object) {
	if c.Role != "" {
		c.addValue(PartText, item.Get("content"))
		return
	}
	c.Role, c.speaks = v1alpha1.RoleAssistant, true
	switch link, id := ResponsesLink(item); {
	case item.Text("type") == "reasoning":
		c.reasoning = true
		c.addMembers(PartReasoning, item)
	case item.Text("type") == "image_generation_call":
		c.add(PartImage, item.Text("revised_prompt"))
	case link == PartCall:
		c.addCall(item, id)
		c.addMembers(PartText, item, "name", "arguments", "input")
	case link == PartResult:
		if id != "" {
			c.Role = v1alpha1.RoleTool
		}
		c.addResult(id, "", func() { c.addMembers(PartText, item, "name") })
	default:
		c.addMembers(PartText, item)
	}
}

func (c *Content) addCall(call jsontree.Object, id string) {
	arguments := jsontree.TextOrJSON(call.First("arguments", "input", "args"))
	text := cmp.Or(call.Text("name"), call.Text("type")) + "(" + arguments + ")"
	c.Parts, c.speaks = append(c.Parts, Part{Kind: PartCall, Text: text, CallID: id, Tool: call.Text("name")}), true
}

// addValue adds content in any of its shapes: a string, a block, or a list of them.
func (c *Content) addValue(kind PartKind, content jsontext.Value) {
	switch content.Kind() {
	case '"':
		if text := jsontree.ParseString(content); text != "" {
			c.add(kind, text)
		}
	case '[':
		for _, element := range jsontree.ParseArray(content) {
			c.addValue(kind, element)
		}
	case '{':
		c.addBlock(kind, jsontree.ParseObject(content))
	}
}

func (c *Content) addBlock(kind PartKind, block jsontree.Object) {
	name := block.Text("type")
	switch {
	case mediaTypes[name] != "":
		c.addMedia(mediaTypes[name], block)
	case name == "thinking", name == "redacted_thinking":
		c.addMembers(PartReasoning, block)
	case strings.HasSuffix(name, "tool_use"):
		c.addCall(block, block.Text("id"))
	case strings.HasSuffix(name, "tool_result"):
		c.addResult(block.Text("tool_use_id"), "", func() { c.addValue(kind, block.Get("content")) })
	default:
		c.addMembers(kind, block)
	}
}

func (c *Content) addMedia(kind PartKind, block jsontree.Object) {
	source := block.Object("source")
	if from := source.Text("type"); from != "text" && from != "content" {
		c.add(kind, cmp.Or(block.Text("title"), block.Text("filename"), block.Object("file").Text("filename")))
		return
	}
	// A document given as text is read, and counted, as text.
	texts := []jsontext.Value{block.Get("title"), block.Get("context"), source.Get("data"), source.Get("content")}
	for _, text := range texts {
		c.addValue(PartText, text)
	}
}

// addMembers adds every member of a block that a person could read, so that a type that is unknown keeps its text.
func (c *Content) addMembers(kind PartKind, block jsontree.Object, except ...string) {
	for _, m := range block {
		opaque := strings.HasSuffix(m.Name, "_id") || strings.HasPrefix(m.Name, "encrypted_")
		if !opaque && !slices.Contains(bookkeeping, m.Name) && !slices.Contains(except, m.Name) {
			c.addValue(kind, m.Value)
		}
	}
}
