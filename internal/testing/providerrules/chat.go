// The rules of OpenAI's Chat Completions API. They come from ChatCompletionMessageParam in the Python SDK, which is
// generated from the API reference, and from the API's error messages. The provider describes them at:
//   - https://developers.openai.com/api/reference/resources/chat
//   - https://developers.openai.com/api/docs/guides/function-calling
//   - https://developers.openai.com/api/docs/guides/images-vision
//
// Unknown fields are not faults: the API takes, for one, a name on a tool message.

package providerrules

import "regexp"

// chatRoles gives the fields and the part types of each role. Only a user sends media, and only an assistant refuses.
var chatRoles = map[string]struct{ fields, parts string }{
	"system":    {"content!:string|array", "text"},
	"developer": {"content!:string|array", "text"},
	"user":      {"content!:string|array", "text image_url input_audio file"},
	"assistant": {"content:string|array|null tool_calls:array|null function_call:object|null", "text refusal"},
	"tool":      {"content!:string|array tool_call_id!:string", "text"},
	"function":  {"content!:string|null name!:string", ""},
}

var chatName = regexp.MustCompile(`^[^\s\v\x{85}\p{Z}<|\\/>]+$`)

func (c *checker) chat(request node) {
	c.shape(request, "messages!:array")
	var open openCalls
	for _, message := range request.get("messages").items() {
		c.chatMessage(message)
		if message.str("role") == "tool" {
			// A tool message answers, once, a call of the assistant message before its run of tool messages.
			if id := message.str("tool_call_id"); !open.answer(id) {
				c.fault(message, "result %q answers no open call of the preceding assistant message", id)
			}
			continue
		}
		// Every call has its result before a message of any other role.
		c.unanswered(&open, "has no result in the tool messages that follow it")
		for _, call := range message.get("tool_calls").items() {
			// Ids differ within a message, though a later message may use one again.
			if open.has(call.str("id")) {
				c.fault(call, "id %q is used twice in one message", call.str("id"))
			}
			open = append(open, call.get("id"))
		}
	}
}

func (c *checker) chatMessage(message node) {
	// A message has one of six roles.
	if !c.oneOf(message.get("role"), "system developer user assistant tool function") {
		return
	}
	role := message.str("role")
	c.shape(message, chatRoles[role].fields+" name:string|null")
	// A name has no white space and none of the characters that mark up the prompt.
	c.matches(message.get("name"), chatName)
	// Content may be an empty string, but not an empty list.
	if content := message.get("content"); content.emptyArray() {
		c.filled(content)
	}
	for _, part := range message.get("content").items() {
		if c.oneOf(part.get("type"), chatRoles[role].parts) {
			c.chatPart(part)
		}
	}
	if role == "assistant" {
		c.chatAssistant(message)
	}
}

func (c *checker) chatAssistant(message node) {
	// An assistant message needs content unless it calls a tool or refers to earlier audio.
	if !message.has("content") && !message.has("tool_calls") && !message.has("function_call") && !message.has("audio") {
		c.fault(message, "has neither content nor calls")
	}
	// A list of calls has between 1 and 128 entries.
	calls := message.get("tool_calls")
	c.filled(calls)
	if len(calls.items()) > 128 {
		c.fault(calls, "has more than 128 calls")
	}
	for _, call := range calls.items() {
		c.shape(call, "id!:string")
		// A call's id has at most 40 characters, although newer models take 64.
		if call.str("id") != "" {
			c.length(call.get("id"), 40)
		}
		// A call is to a function or a custom tool, and its arguments are a string, which need not be JSON.
		if !c.oneOf(call.get("type"), "function custom") {
			continue
		}
		if call.str("type") == "custom" {
			c.shape(call.get("custom"), "name!:string input!:string")
			continue
		}
		c.shape(call.get("function"), "name!:string arguments!:string")
		// A function's name has at most 64 letters, digits, underscores and dashes.
		c.length(call.get("function").get("name"), 64)
		c.matches(call.get("function").get("name"), identifier)
	}
}

func (c *checker) chatPart(part node) {
	switch kind := part.str("type"); kind {
	case "text", "refusal":
		// The text is a string in the field that the type names.
		c.shape(part, kind+"!:string")
	case "image_url":
		// An image is an object with an address and perhaps a level of detail.
		image := part.get(kind)
		c.shape(image, "url!:string")
		c.openAIImage(image.get("url"))
		c.optionalOneOf(image.get("detail"), "auto low high original")
	case "input_audio":
		// Audio is WAV or MP3 in bare base64.
		audio := part.get(kind)
		c.base64(audio.get("data"), audio.str("data"))
		c.oneOf(audio.get("format"), "wav mp3")
	case "file":
		// A file is uploaded or inline, since this API fetches none.
		c.openAIFile(part.get(kind), "file_id file_data")
	}
}
