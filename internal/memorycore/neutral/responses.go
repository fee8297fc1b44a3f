package neutral

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// clientTools are the types of the calls that the caller runs, which another provider can be shown as functions.
var clientTools = []string{
	"function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call", "computer_call",
}

// CanAnswer reports whether a result that is just text can be written for a call.
func CanAnswer(format v1alpha1.Format, call Part) bool {
	ownShape := format == responses && call.Format == responses && !slices.Contains(clientTools[:2], call.Type)
	return !call.Hosted && !ownShape
}

// withoutResponseMembers takes out what only a response has, and what OpenAI's SDKs add to it.
func withoutResponseMembers(o jsontree.Object) jsontree.Object {
	if o.First("status") == nil {
		o = o.Without("status")
	}
	return o.Without("created_by", "parsed", "parsed_arguments", "providerData")
}

func readResponses(item jsontree.Object) Message {
	origin := Origin{responses, withoutResponseMembers(item)}
	kind := item.Text("type")
	if item.Text("role") != "" && (kind == "" || kind == "message") {
		parts := readContent(item, "content", responses, readResponsesPart)
		m := Message{Role: speaker(item.Text("role")), Parts: parts, Origin: origin}
		if m.Role == v1alpha1.RoleAssistant && item.First("id") == nil && item.First("status", "providerData") != nil {
			m.Stored = nil // it comes from the Agents SDK, and without an id cannot be sent as an output
		}
		return m
	}
	m := Message{Role: v1alpha1.RoleAssistant, Origin: Origin{Format: responses}}
	p := Part{Kind: Other, Type: cmp.Or(kind, "item_reference"), Origin: origin}
	link, id := transcript.ResponsesLink(item)
	switch {
	case kind == "reasoning":
		p.Kind, p.Stored = Reasoning, responsesReasoning(item)
		p.Signature = p.Stored.Text("encrypted_content", "id")
	case kind == "hosted_tool_call": // the Agents SDK keeps the API's own item inside
		inner := item.Object("providerData")
		for _, member := range item.Only("id", "status") {
			inner = inner.With(member.Name, string(member.Value))
		}
		if p.Stored = inner; inner.Text("type") == "" {
			p.Format = ""
		}
	case link == transcript.PartCall && id != "":
		p.Kind, p.ID, p.Hosted = Call, id, !slices.Contains(clientTools, kind)
		p.Name = cmp.Or(item.Text("name"), strings.TrimSuffix(kind, "_call"))
		p.Text = jsontree.TextOrJSON(item.First("arguments", "input", "action", "actions", "operation"))
	case link == transcript.PartResult && id != "":
		callType := strings.TrimSuffix(strings.TrimSuffix(kind, "_output"), "_result")
		p.Kind, p.ID, p.Hosted, m.Role = Result, id, !slices.Contains(clientTools, callType), v1alpha1.RoleUser
		p.Content = readResponsesOutput(item)
	}
	if item.Get("callId") != nil { // the Agents SDK has its own names, so the writer starts afresh
		p.Origin = Origin{}
		if kind == "function_call" { // the id ties it to the reasoning before it
			p.Origin = Origin{responses, item.Only("type", "id").WithText("call_id", id)}
		}
	}
	m.Parts = []Part{p}
	return m
}

// responsesReasoning returns a reasoning item as the API has it. The Agents SDK has the summary as content.
func responsesReasoning(item jsontree.Object) jsontree.Object {
	if item.First("summary") != nil {
		return withoutResponseMembers(item)
	}
	var summary []jsontree.Object
	for _, block := range item.Objects("content") {
		summary = append(summary, typed("summary_text").WithText("text", block.Text("text")))
	}
	rebuilt := item.Only("type", "id", "encrypted_content").WithObjects("summary", summary)
	if encrypted := item.Object("providerData").Text("encryptedContent", "encrypted_content"); encrypted != "" {
		return rebuilt.WithText("encrypted_content", encrypted)
	}
	return rebuilt
}

func readResponsesOutput(item jsontree.Object) []Part {
	block := item.Object("output")
	if block.Text("type") == "" {
		return readContent(item, "output", responses, readResponsesPart)
	}
	// A screenshot, like any result from the Agents SDK, is a single block.
	p := readResponsesPart(block)
	p.Type, p.Origin = strings.Replace(block.Text("type"), "computer_screenshot", "image", 1), Origin{}
	return []Part{p}
}

func readResponsesPart(block jsontree.Object) Part {
	p := Part{Kind: Other, Origin: Origin{responses, withoutResponseMembers(block)}}
	switch block.Text("type") {
	case "input_text", "output_text", "text", "refusal":
		p.Kind, p.Text = Text, block.Text("text", "refusal")
	case "input_image", "image", "computer_screenshot":
		p.Kind, p.URL = Media, block.Text("image_url", "image", "data")
	case "input_file":
		p.Kind, p.URL, p.Name = Media, block.Text("file_data", "file_url", "file"), block.Text("filename")
	}
	if block.Text("type") == "output_text" && block.Get("providerData") != nil && block.Get("annotations") == nil {
		p.Stored = p.Stored.WithObjects("annotations", block.Object("providerData").Objects("annotations"))
	}
	if block.First("image", "file") != nil { // the names of the Agents SDK
		p.Stored = nil
	}
	return p
}

func writeResponses(m Message) (items []jsontree.Object) {
	if len(m.Parts) == 0 {
		return []jsontree.Object{writeResponsesMessage(m, nil)}
	}
	// In a message that was an item of its own, what has no neutral form is a whole item too.
	isItem := func(p Part) bool { return p.IsTool() || p.Kind >= Reasoning && m.Stored == nil }
	for parts := m.Parts; len(parts) > 0; {
		end := slices.IndexFunc(parts, isItem)
		switch {
		case end == 0:
			items, end = append(items, writeResponsesItem(parts[0])), 1
		case end < 0:
			end = len(parts)
			fallthrough
		default:
			items = append(items, writeResponsesMessage(m, parts[:end]))
		}
		parts = parts[end:]
	}
	return items
}

func writeResponsesMessage(m Message, parts []Part) jsontree.Object {
	o := m.storedAs(responses).WithText("role", string(m.Role))
	if m.Role != v1alpha1.RoleAssistant {
		return withContent(o, "content", parts, writeResponsesPart)
	}
	// Only a message that the API gave has the assistant's parts, and one that has its id must keep them.
	isInput := func(p Part) bool { return p.Kind == Text && p.Type != "output_text" && p.Type != "refusal" }
	if o.Get("content").Kind() != '[' || o.First("id") == nil && slices.ContainsFunc(parts, isInput) {
		return o.WithText("content", JoinedText(parts))
	}
	return withContent(o, "content", parts, func(p Part) jsontree.Object {
		if isInput(p) {
			return typed("output_text").WithText("text", p.Text).With("annotations", "[]")
		}
		return writeResponsesPart(p)
	})
}

func writeResponsesItem(p Part) jsontree.Object {
	stored := p.storedAs(responses)
	switch {
	case !p.IsTool(), stored != nil && (p.Hosted || stored.Get("call_id") == nil):
		return stored
	case p.Kind == Call && stored != nil && p.Type != "function_call":
		return stored.WithText("call_id", p.ID)
	case p.Kind == Call:
		return stored.WithText("type", "function_call").WithText("call_id", p.ID).
			WithText("name", p.Name).WithText("arguments", argumentsText(responses, p))
	}
	o := stored.WithText("type", cmp.Or(p.CallType, "function_call")+"_output").WithText("call_id", p.ID)
	if stored != nil && !slices.Contains(clientTools[:2], p.CallType) {
		return o // its output has a shape of its own
	}
	return withContent(o, "output", p.Content, writeResponsesPart)
}

func writeResponsesPart(p Part) jsontree.Object {
	switch {
	case p.storedAs(responses) != nil && p.Type != "text":
		return p.Stored
	case p.Kind == Text:
		return typed("input_text").WithText("text", p.Text)
	case p.isImage():
		return typed("input_image").WithText("image_url", p.URL).WithText("detail", "auto")
	}
	return fileMembers(typed("input_file"), p)
}
