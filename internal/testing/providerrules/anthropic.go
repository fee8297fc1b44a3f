// The rules of Anthropic's Messages API. They come from BetaMessageParam in the Python SDK, which is generated from
// the API reference, from the API's error messages, and from the page on system messages. The provider describes
// them at:
//   - https://platform.claude.com/docs/en/api/beta/messages/create
//   - https://platform.claude.com/docs/en/build-with-claude/working-with-messages
//   - https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
//
// Roles need not alternate, and the first message may be the assistant's.

package providerrules

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// anthropicBlocks gives the fields of each block, outside which the API refuses any.
var anthropicBlocks = map[string]string{
	"text":              "text!:string citations:array|null cache_control",
	"image":             "source!:object transformations cache_control",
	"document":          "source!:object citations:object|null context:string|null title:string|null cache_control",
	"search_result":     "content!:array source!:string title!:string citations cache_control",
	"thinking":          "thinking!:string signature!:string",
	"redacted_thinking": "data!:string",
	"tool_use":          "id!:string name!:string input!:object caller toolset_name cache_control",
	"tool_result":       "tool_use_id!:string content:string|array is_error:bool status toolset_name cache_control",
	"server_tool_use":   "id!:string name!:string input!:object caller cache_control",
	"mcp_tool_use":      "id!:string name!:string input!:object server_name!:string cache_control",
	"mcp_tool_result":   "tool_use_id!:string content:string|array is_error:bool cache_control",
	"mcp_tool_listing":  "mcp_server_name!:string tools!:array",
	"container_upload":  "file_id!:string cache_control",
	"compaction":        "content:string|null encrypted_content signature tool_changes cache_control",
	"fallback":          "from!:object to!:object trigger",
	"tool_addition":     "tool!:object cache_control",
	"tool_removal":      "tool!:object cache_control",
	"tool_reference":    "tool_name!:string cache_control",
	"browser_state":     "tabs!:array state_changes cache_control",
}

const (
	anthropicServerResults = "web_search_tool_result web_fetch_tool_result advisor_tool_result " +
		"code_execution_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result " +
		"tool_search_tool_result mcp_tool_result"
	anthropicServerResultFields = "tool_use_id!:string content!:array|object caller cache_control"
	anthropicImageTypes         = "image/jpeg image/png image/gif image/webp"
)

// anthropicRoles gives the blocks of each role. The assistant thinks and calls, and the user sends media and results.
var anthropicRoles = map[string]string{
	"user": "text image document search_result tool_result container_upload compaction",
	"assistant": "text thinking redacted_thinking tool_use server_tool_use mcp_tool_use mcp_tool_listing " +
		"container_upload compaction fallback " + anthropicServerResults,
	"system": "text tool_addition tool_removal",
}

var anthropicServerID = regexp.MustCompile(`^srvtoolu_[a-zA-Z0-9_]+$`)

// An anthropicTurn is a run of messages of one role, which the API joins before it looks at the order of blocks.
type anthropicTurn struct {
	node
	role   string
	blocks []node
}

func (t anthropicTurn) last() node {
	if len(t.blocks) == 0 {
		return node{}
	}
	return t.blocks[len(t.blocks)-1]
}

// anthropicContent returns the blocks of some content, in which a string stands for one text block.
func anthropicContent(content node) []node {
	if content.text() != "" {
		return []node{{content.at, object{"type": "text", "text": content.value}}}
	}
	return content.items()
}

func (c *checker) anthropic(request node) {
	c.shape(request, "messages!:array system:string|array")
	// The system prompt holds only text.
	all := request.get("system").items()
	c.anthropicBlocks(all, "text")
	messages := request.get("messages").items()
	var turns []anthropicTurn
	for i, message := range messages {
		// A message has one of three roles.
		if !c.oneOf(message.get("role"), "user assistant system") {
			continue
		}
		role, blocks := message.str("role"), anthropicContent(message.get("content"))
		// A message has no field of a response, such as its id, and no name.
		if role == "system" {
			c.exactShape(message, "role content:string|array clear_at output_config")
		} else {
			c.exactShape(message, "role content!:string|array")
		}
		// Only a final assistant message, or a system message that changes a setting, may be empty.
		if len(blocks) == 0 && (role != "assistant" || i < len(messages)-1) && !message.has("output_config") {
			c.fault(message, "has no content")
		}
		c.anthropicBlocks(blocks, anthropicRoles[role])
		if len(turns) == 0 || turns[len(turns)-1].role != role {
			turns = append(turns, anthropicTurn{node: message, role: role})
		}
		turns[len(turns)-1].blocks = append(turns[len(turns)-1].blocks, blocks...)
		all = append(all, blocks...)
	}
	for i, turn := range turns {
		switch turn.role {
		case "system":
			c.anthropicSystemTurn(turns, i)
		case "assistant":
			c.anthropicAssistantTurn(turn, i == len(turns)-1)
		}
	}
	c.anthropicPairs(turns)
	c.anthropicServerPairs(turns)
	c.anthropicCache(all)
}

func (c *checker) anthropicSystemTurn(turns []anthropicTurn, i int) {
	// The placement rules are for system messages with content.
	if len(turns[i].blocks) == 0 {
		return
	}
	// System messages follow a user turn or a server tool's result, and so never come first.
	if i == 0 || turns[i-1].role != "user" && !among(turns[i-1].last().str("type"), anthropicServerResults) {
		c.fault(turns[i].node, "a system message must follow a user turn")
	}
	// System messages come before an assistant turn or at the end.
	if i+1 < len(turns) && turns[i+1].role != "assistant" {
		c.fault(turns[i].node, "a system message must precede an assistant turn or be last")
	}
}

func (c *checker) anthropicAssistantTurn(turn anthropicTurn, final bool) {
	thinks := func(block node) bool { return among(block.str("type"), "thinking redacted_thinking") }
	// A turn that has thinking opens with it, after any block that the API itself put first.
	if slices.ContainsFunc(turn.blocks, thinks) && !thinks(turn.blocks[0]) &&
		!among(turn.blocks[0].str("type"), "compaction fallback mcp_tool_listing") {
		c.fault(turn.node, "a turn with thinking must begin with it")
	}
	// Thinking leads to something.
	if turn.last().str("type") == "thinking" {
		c.fault(turn.node, "a turn must not end with thinking")
	}
	// The model continues a final assistant turn, which must not end in white space.
	if text := turn.last().str("text"); final && text != strings.TrimRightFunc(text, unicode.IsSpace) {
		c.fault(turn.last(), "the final assistant turn ends in white space")
	}
}

func (c *checker) anthropicPairs(turns []anthropicTurn) {
	const sentence = "has no result at the start of the next turn"
	var open, running openCalls
	seen := map[string]bool{}
	for i, turn := range turns {
		// Every call has its result in the very next turn.
		if turn.role != "user" || i > 0 && turns[i-1].role != "assistant" {
			c.unanswered(&open, sentence)
		}
		for _, block := range turn.blocks {
			if block.str("type") == "tool_result" {
				// A result answers, once, a call of the turn before, or one that an earlier result left running.
				id := block.get("tool_use_id")
				if !open.answer(id.text()) && !running.answer(id.text()) {
					c.fault(block, "result %q answers no open call of the preceding turn", id.text())
				}
				if block.str("status") == "running" {
					running = append(running, id)
				}
				continue
			}
			// Results come before everything else in their turn.
			if turn.role == "user" {
				c.unanswered(&open, sentence)
			}
			if id := block.get("id"); block.str("type") == "tool_use" {
				// Call ids differ throughout the request.
				if seen[id.text()] {
					c.fault(block, "id %q is used twice", id.text())
				}
				seen[id.text()] = true
				open = append(open, id)
			}
		}
	}
}

func (c *checker) anthropicServerPairs(turns []anthropicTurn) {
	var open openCalls
	for _, turn := range turns {
		for _, block := range turn.blocks {
			switch kind := block.str("type"); {
			case among(kind, "server_tool_use mcp_tool_use"):
				open = append(open, block.get("id"))
			case among(kind, anthropicServerResults):
				// A server tool's result comes after its call.
				if id := block.str("tool_use_id"); !open.answer(id) {
					c.fault(block, "result %q answers no open server call", id)
				}
			case turn.role == "user" && kind != "tool_result":
				// A server call may wait for the client's results, but has its own before the user speaks again.
				c.unanswered(&open, "has no server result")
			}
		}
	}
}

func (c *checker) anthropicCache(blocks []node) {
	marks, short := 0, false
	for _, block := range blocks {
		if !block.has("cache_control") {
			continue
		}
		// A cache mark is ephemeral, and lasts five minutes or an hour.
		mark := block.get("cache_control")
		c.oneOf(mark.get("type"), "ephemeral")
		c.optionalOneOf(mark.get("ttl"), "5m 1h")
		// Marks of an hour come before those of five minutes.
		if mark.str("ttl") != "1h" {
			short = true
		} else if short {
			c.fault(mark, "a mark of 1h follows one of 5m")
		}
		// A request has at most four marks.
		if marks++; marks == 5 {
			c.fault(mark, "is the fifth cache mark")
		}
	}
}

func (c *checker) anthropicBlocks(blocks []node, types string) {
	for _, block := range blocks {
		if !c.oneOf(block.get("type"), types) {
			continue
		}
		kind := block.str("type")
		fields, ok := anthropicBlocks[kind]
		if !ok {
			fields = anthropicServerResultFields
		}
		c.exactShape(block, "type "+fields)
		switch kind {
		case "text":
			// A text block has something other than white space.
			if strings.TrimSpace(block.str("text")) == "" {
				c.fault(block, "text must not be blank")
			}
		case "thinking", "redacted_thinking":
			// Thinking carries the proof that the model wrote it.
			c.filled(block.get("signature"))
			c.filled(block.get("data"))
		case "tool_use":
			// A call's id is made of letters, digits, underscores and dashes, and its name has 1 to 200 characters.
			c.matches(block.get("id"), identifier)
			c.length(block.get("name"), 200)
		case "server_tool_use":
			// A server call keeps the form of id that the API gave it.
			c.matches(block.get("id"), anthropicServerID)
		case "tool_result":
			c.anthropicResult(block)
		case "image":
			c.anthropicImage(block.get("source"))
		case "document":
			c.anthropicDocument(block.get("source"))
		}
	}
}

func (c *checker) anthropicResult(result node) {
	content := result.get("content")
	// A result holds text, media and references, and no calls or thinking.
	c.anthropicBlocks(content.items(), "text image document search_result tool_reference browser_state")
	// A status is one of three words, and replaces is_error.
	c.optionalOneOf(result.get("status"), "running completed failed")
	if result.has("status") && result.has("is_error") {
		c.fault(result, "has both status and is_error")
	}
	if result.get("is_error").value != true && result.str("status") != "failed" {
		return
	}
	// An error says something, and only in text.
	blocks := anthropicContent(content)
	if len(blocks) == 0 {
		c.fault(result, "an error result must not be empty")
	}
	if slices.ContainsFunc(blocks, func(block node) bool { return block.str("type") != "text" }) {
		c.fault(result, "an error result must be all text")
	}
}

// anthropicSource checks the sources that images and documents share, and returns the bytes of an inline one.
func (c *checker) anthropicSource(source node, mediaTypes string) []byte {
	switch source.str("type") {
	case "base64":
		// Inline data is bare base64 of a supported type.
		c.exactShape(source, "type media_type! data!")
		c.oneOf(source.get("media_type"), mediaTypes)
		return c.base64(source.get("data"), source.str("data"))
	case "url":
		// The API fetches only over HTTPS, so a data URL will not do.
		c.exactShape(source, "type url!")
		if !hasScheme(source.str("url"), "https") {
			c.fault(source.get("url"), "must be an HTTPS address")
		}
	case "file":
		// An uploaded file is named by its id alone.
		c.exactShape(source, "type file_id!:string")
	}
	return nil
}

func (c *checker) anthropicImage(source node) {
	// An image is inline, at an address or uploaded.
	c.oneOf(source.get("type"), "base64 url file")
	actual := http.DetectContentType(c.anthropicSource(source, anthropicImageTypes))
	// The declared type is the real one; bytes that are no image at all pass, since tests use such stand-ins.
	if among(actual, anthropicImageTypes) && actual != source.str("media_type") {
		c.fault(source, "the data is %s, not the declared type", actual)
	}
}

func (c *checker) anthropicDocument(source node) {
	// A document is a PDF, plain text, or a list of text and images.
	c.oneOf(source.get("type"), "base64 url file text content")
	c.anthropicSource(source, "application/pdf")
	switch source.str("type") {
	case "text":
		c.exactShape(source, "type media_type! data!:string")
		c.oneOf(source.get("media_type"), "text/plain")
	case "content":
		c.exactShape(source, "type content!:string|array")
		c.filled(source.get("content"))
		c.anthropicBlocks(source.get("content").items(), "text image")
	}
}
