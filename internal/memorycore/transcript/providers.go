package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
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
	"cache_control", "annotations", "citations", "logprobs",
}

func (c *Content) add(kind PartKind, text, callID string) {
	c.Parts = append(c.Parts, Part{Kind: kind, Text: text, CallID: callID})
}

func (c *Content) addChatMessage(message object) {
	// The older function calling has no ids, and answers a call by its name.
	const byName = "function:"
	switch c.Role {
	case v1alpha1.RoleTool:
		c.add(PartResult, "", message.text("tool_call_id"))
	case "function":
		c.Role = v1alpha1.RoleTool
		c.add(PartResult, "", byName+message.text("name"))
	}
	c.addValue(PartReasoning, message.get("reasoning_content"))
	c.addValue(PartText, message.get("content"))
	c.addValue(PartText, message.get("refusal"))
	if audio := message.object("audio"); audio != nil {
		c.add(PartAudio, audio.text("transcript"), "")
	}
	for _, element := range parseArray(message.get("tool_calls")) {
		call := parseObject(element)
		c.addCall(call.object(cmp.Or(call.text("type"), "function")), call.text("id"))
	}
	if call := message.object("function_call"); call != nil {
		c.addCall(call, byName+call.text("name"))
	}
}

func (c *Content) addResponsesItem(item object) {
	if c.Role != "" {
		c.addValue(PartText, item.get("content"))
		return
	}
	c.Role = v1alpha1.RoleAssistant
	switch kind := item.text("type"); {
	case kind == "reasoning":
		c.reasoning = true
		c.addMembers(PartReasoning, item)
	case kind == "image_generation_call":
		c.add(PartImage, item.text("revised_prompt"), "")
	case kind == "mcp_approval_request":
		c.addCall(item, item.text("id"))
	case strings.HasSuffix(kind, "_call"):
		c.addCall(item, item.text("call_id"))
		c.addMembers(PartText, item, "name", "arguments", "input")
	case kind == "mcp_approval_response", strings.HasSuffix(kind, "_output"):
		id := cmp.Or(item.text("call_id"), item.text("approval_request_id"))
		if kind == "local_shell_call_output" {
			id = cmp.Or(id, item.text("id"))
		}
		// Without an id, the provider ran the tool as a step of its own answer.
		if id != "" {
			c.Role = v1alpha1.RoleTool
		}
		c.add(PartResult, "", id)
		c.addMembers(PartText, item)
	default:
		c.addMembers(PartText, item)
	}
}

func (c *Content) addCall(call object, id string) {
	arguments := call.get("arguments")
	if arguments == nil {
		arguments = call.get("input")
	}
	text := string(arguments)
	if arguments.Kind() == '"' {
		text = parseString(arguments)
	}
	c.add(PartCall, cmp.Or(call.text("name"), call.text("type"))+"("+text+")", id)
}

// addValue adds content in any of its shapes: a string, a block, or a list of them.
func (c *Content) addValue(kind PartKind, content jsontext.Value) {
	switch content.Kind() {
	case '"':
		if text := parseString(content); text != "" {
			c.add(kind, text, "")
		}
	case '[':
		for _, element := range parseArray(content) {
			c.addValue(kind, element)
		}
	case '{':
		c.addBlock(kind, parseObject(content))
	}
}

func (c *Content) addBlock(kind PartKind, block object) {
	name := block.text("type")
	switch {
	case mediaTypes[name] != "":
		c.addMedia(mediaTypes[name], block)
	case name == "thinking", name == "redacted_thinking":
		c.addMembers(PartReasoning, block)
	case strings.HasSuffix(name, "tool_use"):
		c.addCall(block, block.text("id"))
	case strings.HasSuffix(name, "tool_result"):
		c.add(PartResult, "", block.text("tool_use_id"))
		c.addValue(kind, block.get("content"))
	default:
		c.addMembers(kind, block)
	}
}

func (c *Content) addMedia(kind PartKind, block object) {
	source := block.object("source")
	if from := source.text("type"); from != "text" && from != "content" {
		c.add(kind, cmp.Or(block.text("title"), block.text("filename"), block.object("file").text("filename")), "")
		return
	}
	// A document given as text is read, and counted, as text.
	texts := []jsontext.Value{block.get("title"), block.get("context"), source.get("data"), source.get("content")}
	for _, text := range texts {
		c.addValue(PartText, text)
	}
}

// addMembers adds every member of a block that a person could read, so that a type that is unknown keeps its text.
func (c *Content) addMembers(kind PartKind, block object, except ...string) {
	for _, m := range block {
		opaque := strings.HasSuffix(m.name, "_id") || strings.HasPrefix(m.name, "encrypted_")
		if !opaque && !slices.Contains(bookkeeping, m.name) && !slices.Contains(except, m.name) {
			c.addValue(kind, m.value)
		}
	}
}
