// The rules of OpenAI's Responses API, for a request that holds the whole history. They come from
// ResponseInputItemParam in the Python SDK, which is generated from the API reference, and from the API's error
// messages. The provider describes them at:
//   - https://developers.openai.com/api/reference/resources/responses
//   - https://developers.openai.com/api/docs/guides/function-calling
//   - https://developers.openai.com/api/docs/guides/reasoning

package providerrules

import (
	"cmp"
	"strings"
)

// responsesItems gives the fields of the common items, outside which the API refuses any, and how their ids begin.
var responsesItems = map[string]struct{ fields, idPrefix string }{
	"message":                 {"role! content!:string|array status phase", "msg"},
	"function_call":           {"call_id!:string name!:string arguments!:string status async caller namespace", "fc"},
	"function_call_output":    {"call_id!:string output!:string|array status caller name namespace", "fc"},
	"custom_tool_call":        {"call_id!:string name!:string input!:string status async caller namespace", "ctc"},
	"custom_tool_call_output": {"call_id!:string output!:string|array status caller name", "ctc"},
	"reasoning":               {"summary!:array content:array|null encrypted_content:string|null status:string", "rs"},
	"compaction":              {"encrypted_content!:string", ""},
	"item_reference":          {"id!:string", ""},
}

// The other item types belong to built-in tools and features, and only their ids and places are checked.
const (
	responsesModelItems = `file_search_call computer_call web_search_call tool_search_call image_generation_call
		code_interpreter_call local_shell_call shell_call apply_patch_call mcp_list_tools mcp_approval_request mcp_call
		program clock_call video_metadata_call video_read_call`
	responsesClientItems = `computer_call_output tool_search_output local_shell_call_output shell_call_output
		apply_patch_call_output mcp_approval_response program_output clock_call_output video_metadata_call_output
		video_read_call_output additional_tools configuration_update reasoning_deadline current_time_reminder
		compaction_trigger`
)

// responsesParts gives the fields of each part, outside which the API refuses any.
var responsesParts = map[string]string{
	"input_text":            "text!:string prompt_cache_breakpoint",
	"input_image":           "image_url:string|null file_id:string|null detail prompt_cache_breakpoint",
	"input_file":            "file_data file_id file_url filename detail prompt_cache_breakpoint",
	"input_audio":           "audio_url file_id format prompt_cache_breakpoint",
	"input_video_reference": "execution! video_id file_id prompt_cache_breakpoint",
	"output_text":           "text!:string annotations:array logprobs",
	"refusal":               "refusal!:string",
	"summary_text":          "text!:string",
}

// responsesType supplies the type of a message or a reference, which may leave it out.
func responsesType(item node) string {
	if item.has("id") && !item.has("role") {
		return cmp.Or(item.str("type"), "item_reference")
	}
	return cmp.Or(item.str("type"), "message")
}

func fromResponsesModel(item node) bool {
	return item.str("role") == "assistant" ||
		among(responsesType(item), "reasoning function_call custom_tool_call item_reference "+responsesModelItems)
}

func (c *checker) responses(request node) {
	c.shape(request, "input!:string|array")
	items := request.get("input").items()
	ids := map[string]bool{}
	for i, item := range items {
		c.responsesItem(item)
		// No two items have the same id.
		id := item.str("id")
		if id != "" && ids[id] {
			c.fault(item, "item id %q is used twice", id)
		}
		ids[id] = true
		if responsesType(item) == "reasoning" {
			c.responsesReasoning(item, items[i+1:])
		}
	}
	c.responsesPairs(items)
}

func (c *checker) responsesPairs(items []node) {
	// The last turn is the run of the model's items that only results follow.
	lastTurn := len(items)
	for lastTurn > 0 && strings.HasSuffix(items[lastTurn-1].str("type"), "_output") {
		lastTurn--
	}
	for lastTurn > 0 && fromResponsesModel(items[lastTurn-1]) {
		lastTurn--
	}
	var open openCalls
	mayWait := map[string]bool{}
	for i, item := range items {
		id := item.get("call_id")
		switch item.str("type") {
		case "function_call", "custom_tool_call":
			// Calls that wait at the same time have different ids, or their results could not be told apart.
			if open.has(id.text()) {
				c.fault(item, "call id %q is already waiting for a result", id.text())
			}
			open = append(open, id)
			mayWait[id.at] = i >= lastTurn || item.get("async").value == true
		case "function_call_output", "custom_tool_call_output":
			// A result answers, once, a call that stands anywhere before it.
			if !open.answer(id.text()) {
				c.fault(item, "result %q answers no open call", id.text())
			}
		}
	}
	// Every call has a result somewhere after it, unless it is asynchronous.
	for _, id := range open {
		if !mayWait[id.at] {
			c.fault(id, "call %q has no result", id.text())
		}
	}
}

func (c *checker) responsesItem(item node) {
	kind := responsesType(item)
	rules, common := responsesItems[kind]
	// An item is of a type that the API knows.
	if common {
		c.exactShape(item, "type:string id:string|null "+rules.fields)
	} else if !among(kind, responsesModelItems+" "+responsesClientItems) {
		c.fault(item, "item type %.40q is unknown", kind)
	}
	// An item's id has at most 64 letters, digits, underscores and dashes, and begins with its type's prefix.
	id := item.get("id")
	c.length(id, 64)
	c.matches(id, identifier)
	if id.text() != "" && !strings.HasPrefix(id.text(), rules.idPrefix) {
		c.fault(id, "must begin with %q", rules.idPrefix)
	}
	// A call id has between 1 and 64 characters of any kind.
	c.length(item.get("call_id"), 64)
	if common {
		// A status is one of three words.
		c.optionalOneOf(item.get("status"), "in_progress completed incomplete")
	}
	switch kind {
	case "message":
		c.responsesMessage(item)
	case "function_call":
		// A function's name has at most 128 letters, digits, underscores and dashes.
		c.length(item.get("name"), 128)
		c.matches(item.get("name"), identifier)
	case "function_call_output", "custom_tool_call_output":
		// A result in parts is made of input parts.
		c.responsesContent(item.get("output"), "input_text input_image input_file input_audio")
	}
}

func (c *checker) responsesMessage(message node) {
	// A message has one of four roles, since results are items of their own.
	c.oneOf(message.get("role"), "user assistant system developer")
	// A phase is one of two words.
	c.optionalOneOf(message.get("phase"), "commentary final_answer")
	// The assistant's parts are output parts, and everyone else's are input parts.
	parts := "input_text input_image input_file"
	switch message.str("role") {
	case "assistant":
		parts = "output_text refusal"
	case "user":
		parts += " input_audio input_video_reference"
	}
	c.responsesContent(message.get("content"), parts)
}

func (c *checker) responsesContent(content node, types string) {
	for _, part := range content.items() {
		if !c.oneOf(part.get("type"), types) {
			continue
		}
		c.exactShape(part, "type "+responsesParts[part.str("type")])
		switch part.str("type") {
		case "input_image":
			// An image is uploaded or has an address, and its level of detail is one of four words.
			c.exactlyOne(part, "image_url file_id")
			c.optionalOneOf(part.get("detail"), "auto low high original")
			if part.has("image_url") {
				c.openAIImage(part.get("image_url"))
			}
		case "input_file":
			c.openAIFile(part, "file_id file_data file_url")
			// The API downloads a file's address.
			if part.has("file_url") && !hasScheme(part.str("file_url"), "http https") {
				c.fault(part.get("file_url"), "must be a web address")
			}
		case "input_audio":
			// Audio is uploaded or in a data URL.
			c.exactlyOne(part, "audio_url file_id")
			if part.has("audio_url") {
				c.dataURL(part.get("audio_url"))
			}
		}
	}
}

func (c *checker) responsesReasoning(item node, rest []node) {
	// A summary is made of summary parts.
	c.responsesContent(item.get("summary"), "summary_text")
	// The API restores reasoning from its id or its encrypted content.
	if item.str("id") == "" && item.str("encrypted_content") == "" {
		c.fault(item, "reasoning has neither an id nor encrypted content")
	}
	// OpenAI's hosted models take no reasoning in plain text.
	if len(item.get("content").items()) > 0 {
		c.fault(item, "reasoning must not have content")
	}
	switch {
	case len(rest) == 0 || !fromResponsesModel(rest[0]):
		// Reasoning is followed by the item that the model produced next.
		c.fault(item, "reasoning is not followed by an item of the model")
	case item.has("id") && !rest[0].has("id"):
		// The API recognizes the item that follows stored reasoning by its id.
		c.fault(item, "reasoning with an id is followed by an item without one")
	}
}
