package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// These are the shapes of messages that Mnemo knows for each provider. Each check returns why a message is not one.

const (
	// formatPlain is messages with nothing but a role and text, which suit every provider.
	formatPlain     Format = "plain"
	formatChat             = Format(v1alpha1.FormatOpenAIChat)
	formatResponses        = Format(v1alpha1.FormatOpenAIResponses)
	formatAnthropic        = Format(v1alpha1.FormatAnthropic)
	formatGemini           = Format(v1alpha1.FormatGemini)
)

// MessageFormats lists the formats of single messages. Of those that suit a file, it is read in the first.
func MessageFormats() []Format {
	return []Format{formatPlain, formatChat, formatResponses, formatAnthropic, formatGemini}
}

var shapes = map[Format]func(object) error{
	formatPlain: checkPlain, formatChat: checkChat, formatResponses: checkResponses, formatAnthropic: checkAnthropic,
	formatGemini: checkGemini,
}

// These give the types of each format's parts, and the members of which a part of that type has at least one.
var (
	chatParts = map[string]string{
		"text": "text", "refusal": "refusal", "image_url": "image_url", "input_audio": "input_audio", "file": "file",
	}
	responsesParts = map[string]string{
		"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal",
		"input_image": "image_url file_id image", "input_file": "file_data file_id file_url file",
		"input_audio": "input_audio audio_url file_id", "input_video_reference": "video_id file_id",
	}
	anthropicParts = map[string]string{
		"text": "text", "image": "source", "document": "source", "search_result": "content", "thinking": "thinking",
		"redacted_thinking": "data", "compaction": "type", "container_upload": "file_id", "fallback": "to",
		"tool_addition": "tool", "tool_removal": "tool", "mcp_tool_listing": "tools",
		"tool_use": "name", "server_tool_use": "name", "mcp_tool_use": "name",
		"tool_result": "tool_use_id", "mcp_tool_result": "tool_use_id", "web_search_tool_result": "tool_use_id",
		"web_fetch_tool_result": "tool_use_id", "advisor_tool_result": "tool_use_id",
		"code_execution_tool_result": "tool_use_id", "bash_code_execution_tool_result": "tool_use_id",
		"text_editor_code_execution_tool_result": "tool_use_id", "tool_search_tool_result": "tool_use_id",
	}
	geminiData = strings.Fields(`text inlineData inline_data fileData file_data functionCall function_call
		functionResponse function_response executableCode executable_code codeExecutionResult code_execution_result
		toolCall tool_call toolResponse tool_response thoughtSignature thought_signature`)
	// responsesItems ends with those of the Agents SDK for JavaScript.
	responsesItems = strings.Fields(`reasoning reasoning_deadline compaction compaction_trigger item_reference
		additional_tools configuration_update current_time_reminder function_call function_call_output custom_tool_call
		custom_tool_call_output computer_call computer_call_output local_shell_call local_shell_call_output shell_call
		shell_call_output apply_patch_call apply_patch_call_output tool_search_call tool_search_output program
		program_output clock_call clock_call_output video_metadata_call video_metadata_call_output video_read_call
		video_read_call_output file_search_call web_search_call code_interpreter_call image_generation_call mcp_call
		mcp_list_tools mcp_approval_request mcp_approval_response
		function_call_result computer_call_result hosted_tool_call`)
)

var (
	chatMembers = []string{"tool_calls", "tool_call_id", "function_call", "refusal", "audio", "tool_name", "images"}
	// foreignMembers are where frameworks keep content, calls or attachments that no provider would find.
	foreignMembers = []string{
		"parts", "blocks", "toolCalls", "toolCallId", "toolInvocations", "tool_returns", "attachments",
		"experimental_attachments", "additional_kwargs",
	}
)

func roleOf(o object) v1alpha1.Role { return neutral.RoleNamed(o.text("role")) }

func checkRole(o object) error {
	switch {
	case !o.has("role"):
		return fmt.Errorf(`%w: found %s, but a message has a "role", `+
			`and a conversation "messages", "input" or "contents"`, errUnknownFormat, o.describe())
	case roleOf(o) == "":
		return fmt.Errorf("the role %.40s is not known", o.members["role"].raw)
	}
	return nil
}

// checkMessage checks what three of the providers have in common: a role, and content that is text or typed parts.
func checkMessage(o object, parts map[string]string, refused ...string) error {
	if err := checkRole(o); err != nil {
		return err
	}
	for _, name := range slices.Concat(foreignMembers, refused) {
		if member := o.members[name]; member.isSet() && len(member.raw) > len("[]") {
			return fmt.Errorf("the field %q is not known in a message of this shape", name)
		}
	}
	content := o.members["content"]
	switch {
	case !content.isSet() && o.firstSet("tool_calls", "function_call", "refusal", "audio", "output_config") == "":
		return fmt.Errorf("the message has neither content nor calls; it is %s", o.describe())
	case content.isSet() && content.kind() != '"' && content.kind() != '[':
		return fmt.Errorf(`"content" must be text or a list of parts, not %s`, content.describe())
	}
	for _, part := range o.objects("content") {
		kind := part.text("type")
		switch members := strings.Fields(parts[kind]); {
		case kind == "":
			return fmt.Errorf("a part that is %s is not known", part.describe())
		case len(members) == 0:
			return fmt.Errorf("the part type %.40q is not known", kind)
		case part.firstSet(members...) == "", members[0] == "text" && part.members["text"].kind() != '"':
			return fmt.Errorf("a part of the type %q must have %q; it is %s", kind, members[0], part.describe())
		}
	}
	return nil
}

func checkPlain(o object) error {
	if err := checkRole(o); err != nil {
		return err
	}
	if len(o.members) != 2 || strings.TrimSpace(o.text("content")) == "" {
		return fmt.Errorf("found %s, but a plain message has just a role and text as content", o.describe())
	}
	return nil
}

// cites reports whether a message has text with citations, which only Anthropic's can.
func cites(o object) bool {
	return slices.ContainsFunc(o.objects("content"), func(part object) bool { return part.has("citations") })
}

func checkChat(o object) error {
	if err := checkMessage(o, chatParts, "stop_reason"); err != nil {
		return err
	}
	if o.text("type") == "message" && o.firstSet(chatMembers...) == "" || cites(o) {
		return errors.New("this is no message of the Chat Completions API")
	}
	if calls := o.members["tool_calls"]; calls.isSet() && calls.kind() != '[' {
		return fmt.Errorf(`"tool_calls" must be a list, not %s`, calls.describe())
	}
	for _, call := range o.objects("tool_calls") {
		if call.object("function").text("name") == "" && call.object("custom").text("name") == "" {
			return fmt.Errorf(`a call that is %s is not known; it must have a "function" with a name`, call.describe())
		}
	}
	return nil
}

func checkResponses(o object) error {
	switch kind := o.text("type"); {
	case slices.Contains(responsesItems, kind):
		if link, id := transcript.ResponsesLink(jsontree.ParseObject(o.raw)); link != "" && id == "" &&
			strings.HasPrefix(kind, "function_call") {
			return fmt.Errorf(`a %s must have a "call_id"; it is %s`, kind, o.describe())
		}
		return nil
	case kind != "" && kind != "message":
		return fmt.Errorf("the item type %.40q is not known", kind)
	case roleOf(o) == v1alpha1.RoleTool || cites(o):
		return errors.New("this is no item of the Responses API")
	}
	return checkMessage(o, responsesParts, append(slices.Clip(chatMembers), "stop_reason")...)
}

func checkAnthropic(o object) error {
	if role := roleOf(o); role == v1alpha1.RoleTool || role == v1alpha1.RoleDeveloper {
		return fmt.Errorf("Anthropic has no role %q", role) //nolint:staticcheck // It starts with a name.
	}
	return checkMessage(o, anthropicParts, chatMembers...)
}

func checkGemini(o object) error {
	if o.members["parts"].kind() != '[' || o.has("content") {
		return fmt.Errorf(`found %s, but a Gemini content has a role and a list of "parts"`, o.describe())
	}
	if err := checkRole(o); err != nil && o.members["role"].isSet() {
		return err
	}
	for _, part := range o.objects("parts") {
		if kind := part.text("type"); kind != "" {
			return fmt.Errorf(`the part type %.40q is not known in "parts"`, kind)
		}
		if part.kind() != '"' && part.firstSet(geminiData...) == "" {
			return fmt.Errorf("a part that is %s is not known", part.describe())
		}
	}
	return nil
}
