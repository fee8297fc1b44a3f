package neutral

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
)

func readAnthropic(o jsontree.Object) Message {
	// The API refuses any other member, such as the id, model, stop_reason and usage of a response.
	origin := Origin{anthropic, o.Only("role", "content", "clear_at", "output_config")}
	m := Message{Role: speaker(o.Text("role")), Parts: readContent(o, "content", anthropic, readBlock), Origin: origin}
	if o.First("output_config") != nil {
		m.Parts = append(m.Parts, Part{Kind: Other, Type: "output_config", Origin: Origin{Format: anthropic}})
	}
	return m
}

func readBlock(block jsontree.Object) Part {
	p := Part{Kind: Other, Origin: Origin{anthropic, block.Without("parsed_output", "index", "partial_json")}}
	switch kind, source := block.Text("type"), block.Object("source"); {
	case kind == "text":
		p.Kind, p.Text = Text, block.Text("text")
	case kind == "document" && source.Text("type") == "text":
		p.Kind, p.Text = Text, source.Text("data")
	case kind == "image", kind == "document":
		p.Kind, p.URL, p.Name = Media, source.Text("url"), block.Text("title")
		if source.Text("type") == "base64" {
			p.URL = DataURL(source.Text("media_type"), source.Text("data"))
		}
	case kind == "thinking", kind == "redacted_thinking":
		p.Kind, p.Signature = Reasoning, block.Text("signature", "data")
	case strings.HasSuffix(kind, "tool_use"):
		p.Kind, p.Hosted, p.Name = Call, kind != "tool_use", block.Text("name")
		p.ID, p.Text = idOrName(block.Text("id"), p.Name), jsontree.TextOrJSON(block.Get("input"))
	case kind == "tool_result":
		p.Kind, p.ID = Result, idOrName(block.Text("tool_use_id"), "")
		p.Content, p.Failed = readContent(block, "content", anthropic, readBlock), block.Get("is_error").Kind() == 't'
	case strings.HasSuffix(kind, "tool_result"):
		p.Kind, p.Hosted, p.ID = Result, true, block.Text("tool_use_id")
	}
	return p
}

func writeAnthropic(m Message) []jsontree.Object {
	role := m.Role
	if role == v1alpha1.RoleDeveloper {
		role = v1alpha1.RoleSystem
	}
	o := m.storedAs(anthropic).WithText("role", string(role))
	parts := slices.DeleteFunc(slices.Clone(m.Parts), func(p Part) bool { return p.Kind == Other && p.Stored == nil })
	switch {
	case len(parts) == 0:
	case parts[0].Stored != nil && m.Format == chat: // text in parts suits both, and keeps its shape
		o = o.WithObjects("content", AnthropicBlocks(parts))
	default:
		o = withContent(o, "content", parts, writeBlock)
	}
	return []jsontree.Object{o}
}

// AnthropicBlocks writes parts as a list, which is how a request has its system prompt.
func AnthropicBlocks(parts []Part) []jsontree.Object { return writeEach(parts, writeBlock) }

func writeBlock(p Part) jsontree.Object {
	stored := p.storedAs(anthropic)
	switch {
	case p.Kind == Call && !p.Hosted:
		return stored.WithText("type", "tool_use").WithText("id", p.ID).WithText("name", p.Name).
			With("input", argumentsObject(p.Text))
	case p.Kind == Result && !p.Hosted:
		return writeResultBlock(stored, p)
	case p.Kind == Text && (stored == nil || p.Type == "text"):
		return stored.WithText("type", "text").WithText("text", p.Text)
	case stored != nil:
		return stored
	}
	block, source := typed("document"), typed("url").WithText("url", p.URL)
	if p.isImage() {
		block = typed("image")
	}
	if mediaType, data := p.inline(); data != "" {
		source = typed("base64").WithText("media_type", mediaType).WithText("data", data)
	}
	return block.WithObject("source", source)
}

func writeResultBlock(stored jsontree.Object, p Part) jsontree.Object {
	block := stored.WithText("type", "tool_result").WithText("tool_use_id", p.ID)
	if _, others := Split(p.Content, Text); p.Failed && len(others) > 0 { // an error may have nothing but text
		p.Failed, block = false, block.Without("is_error")
	}
	if was := string(block.Get("content")); len(p.Content) > 0 || was != "[]" && (was != "" || stored == nil) {
		block = withContent(block, "content", p.Content, writeBlock)
	}
	if p.Failed {
		return block.With("is_error", "true")
	}
	return block
}
