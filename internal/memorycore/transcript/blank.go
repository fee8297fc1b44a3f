package transcript

import (
	"cmp"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Placeholder stands where a redaction has removed text.
const Placeholder = "[redacted]"

const (
	placeholderJSON = `"` + Placeholder + `"`
	// noArguments is the arguments of a call without any, as a JSON string.
	noArguments = `"{}"`
)

// Blank returns what a redaction leaves of a decoded message: its role, its at, and the ids and names of its tool
// calls and results, in a shape that its provider accepts. It copies only members that it knows,
// so nothing survives in a member that a provider has added.
func Blank(m v1alpha1.Message) v1alpha1.Message {
	blank := v1alpha1.Message{Format: m.Format, At: m.At, Redacted: true}
	switch message := jsontree.ParseObject([]byte(m.JSON)); m.Format {
	case "":
		blank.Role, blank.Content = m.Role, Placeholder
	case v1alpha1.FormatOpenAIChat:
		blank.JSON = blankChatMessage(message).Encode()
	case v1alpha1.FormatOpenAIResponses:
		blank.JSON = blankResponsesItem(message).Encode()
	case v1alpha1.FormatGemini:
		blank.JSON = blankGeminiContent(message).Encode()
	default:
		blank.JSON = blankAnthropicMessage(message).Encode()
	}
	return blank
}

func blankChatMessage(message jsontree.Object) jsontree.Object {
	blank := message.Only("role", "tool_call_id").With("content", placeholderJSON)
	if role := message.Text("role"); role == "function" || role == "tool" && message.Text("tool_call_id") == "" {
		blank = append(blank, message.Only("name", "tool_name")...) // there, the name is the id of the call
	}
	var calls []string
	for _, element := range jsontree.ParseArray(message.Get("tool_calls")) {
		call := jsontree.ParseObject(element)
		kind, input, none := "function", "arguments", noArguments
		if call.Text("type") == "custom" {
			kind, input, none = "custom", "input", placeholderJSON
		}
		tool := call.Object(kind).Only("name").With(input, none)
		calls = append(calls, call.Only("id", "type").With(kind, tool.Encode()).Encode())
	}
	if len(calls) > 0 {
		blank = blank.With("tool_calls", jsontree.EncodeArray(calls))
	}
	if call := message.Object("function_call"); call != nil {
		blank = blank.With("function_call", call.Only("name").With("arguments", noArguments).Encode())
	}
	return blank
}

func blankAnthropicMessage(message jsontree.Object) jsontree.Object {
	var blocks []string
	for _, element := range jsontree.ParseArray(message.Get("content")) {
		block := jsontree.ParseObject(element)
		switch kind := block.Text("type"); {
		case strings.HasSuffix(kind, "tool_use"):
			blocks = append(blocks, block.Only("type", "id", "name", "server_name").With("input", "{}").Encode())
		case strings.HasSuffix(kind, "tool_result"):
			content := placeholderJSON
			if kind != "tool_result" && kind != "mcp_tool_result" {
				// The result of a tool that the provider runs has a fixed shape, of which only the error has no text.
				content = `{"type":` + value.Marshal(kind+"_error") + `,"error_code":"unavailable"}`
			}
			blocks = append(blocks, block.Only("type", "tool_use_id", "is_error").With("content", content).Encode())
		}
	}
	if len(blocks) == 0 {
		return message.Only("role").With("content", placeholderJSON)
	}
	return message.Only("role").With("content", jsontree.EncodeArray(blocks))
}

// onePixel is a transparent image, for an item that must have one.
const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="

// requiredMembers holds, for each type of item in the Responses API, what it needs besides its ids and names.
var requiredMembers = map[string]string{
	"reasoning":               `{"summary":[]}`,
	"function_call":           `{"arguments":"{}"}`,
	"function_call_output":    `{"output":"[redacted]"}`,
	"function_call_result":    `{"output":"[redacted]"}`,
	"program":                 `{"code":"[redacted]","fingerprint":""}`,
	"program_output":          `{"result":"[redacted]"}`,
	"custom_tool_call":        `{"input":"[redacted]"}`,
	"custom_tool_call_output": `{"output":"[redacted]"}`,
	"mcp_call":                `{"arguments":"{}"}`,
	"mcp_approval_request":    `{"arguments":"{}"}`,
	"mcp_approval_response":   `{}`,
	"tool_search_call":        `{"arguments":{}}`,
	"tool_search_output":      `{"tools":[]}`,
	"clock_call_output":       `{"output":"[redacted]"}`,
	"mcp_list_tools":          `{"tools":[]}`,
	"web_search_call":         `{"action":{"type":"search","query":"[redacted]"}}`,
	"file_search_call":        `{"queries":[]}`,
	"code_interpreter_call":   `{"code":null,"outputs":null}`,
	"image_generation_call":   `{"result":null}`,
	"local_shell_call":        `{"action":{"type":"exec","command":[],"env":{}}}`,
	"local_shell_call_output": `{"output":"[redacted]"}`,
	"shell_call":              `{"action":{"commands":[]}}`,
	"shell_call_output":       `{"output":[]}`,
	"apply_patch_call":        `{"operation":{"type":"delete_file","path":"[redacted]"}}`,
	"computer_call":           `{"action":{"type":"screenshot"},"pending_safety_checks":[]}`,
	"computer_call_output": `{"output":{"type":"computer_screenshot","image_url":"data:image/png;base64,` +
		onePixel + `"}}`,
}

func blankResponsesItem(item jsontree.Object) jsontree.Object {
	kind, role := item.Text("type"), item.Text("role")
	required, known := requiredMembers[kind]
	switch isMessage := role != "" && (kind == "" || kind == "message"); {
	case isMessage && role == string(v1alpha1.RoleAssistant) && item.Get("id") != nil:
		// The id ties it to the reasoning before it, and a message with an id must have the shape of an output.
		const content = `[{"type":"output_text","text":` + placeholderJSON + `,"annotations":[]}]`
		return item.Only("type", "id", "role", "status", "phase").With("content", content)
	case isMessage:
		return item.Only("type", "role").With("content", placeholderJSON)
	case !known && item.First("call_id", "callId") == nil:
		// Nothing refers to it, and some types, such as a compaction, have no valid form without their content.
		speaker := value.Marshal(cmp.Or(role, string(v1alpha1.RoleAssistant)))
		return jsontree.Object{}.With("role", speaker).With("content", placeholderJSON)
	}
	blank := item.Only("type", "id", "call_id", "callId", "approval_request_id", "container_id",
		"name", "namespace", "server_label", "execution", "status", "approve")
	return append(blank, jsontree.ParseObject([]byte(required))...)
}
