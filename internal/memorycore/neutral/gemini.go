package neutral

import (
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

func readGemini(content jsontree.Object) Message {
	role := speaker(string(transcript.GeminiRole(content)))
	m := Message{Role: role, Origin: Origin{gemini, content.Only("role", "parts")}}
	for _, part := range content.Objects("parts") {
		m.Parts = append(m.Parts, readGeminiPart(part))
	}
	return m
}

func readGeminiPart(members jsontree.Object) Part {
	part := transcript.ReadGeminiPart(members)
	p := Part{Kind: Text, Type: "text", Signature: part.Signature, Origin: Origin{gemini, members}}
	switch {
	case part.Call != nil:
		p.Kind, p.Type, p.ID, p.Name = Call, "functionCall", part.CallID(), part.Call.Text("name")
		p.Text = jsontree.TextOrJSON(part.Call.Get("args"))
	case part.Response != nil:
		p.Kind, p.Type, p.ID, p.Name = Result, "functionResponse", part.CallID(), part.Response.Text("name")
		text, failed := part.Result()
		p.Content, p.Failed = []Part{Said(text)}, failed
		for _, attached := range part.Response.Objects("parts") {
			p.Content = append(p.Content, readGeminiPart(attached))
		}
	case part.Media != nil:
		p.Kind, p.Type, p.URL = Media, part.MediaType, part.Media.Text("fileUri", "file_uri")
		if p.URL == "" {
			p.URL = DataURL(part.MediaType, part.Media.Text("data"))
		}
	case part.Thought:
		p.Kind, p.Type = Reasoning, "thought"
	case members.First("text") != nil:
		p.Text = members.Text("text")
	default:
		for _, member := range members.Without("thoughtSignature", "thought_signature", "thought") {
			if member.Value.Kind() != 'n' {
				p.Kind, p.Type = Other, member.Name
			}
		}
	}
	return p
}

// writeGemini gives results a content of their own, since some models refuse other parts beside them.
func writeGemini(m Message) (contents []jsontree.Object) {
	o := m.storedAs(gemini)
	switch {
	case m.Role == v1alpha1.RoleAssistant:
		o = o.WithText("role", "model")
	case transcript.IsInstruction(m.Role):
		o = o.WithText("role", "system")
	case o == nil || o.First("role") != nil:
		o = o.WithText("role", "user")
	}
	results, others := Split(m.Parts, Result)
	for _, parts := range [][]Part{results, others} {
		if len(parts) > 0 {
			contents = append(contents, o.WithObjects("parts", GeminiParts(parts)))
		}
	}
	return contents
}

// GeminiParts writes parts as a list, which is how a request has its system instruction.
func GeminiParts(parts []Part) []jsontree.Object { return writeEach(parts, writeGeminiPart) }

func writeGeminiPart(p Part) jsontree.Object {
	o := p.storedAs(gemini)
	if o == nil {
		o = newGeminiPart(p)
	}
	if p.Signature != transcript.ReadGeminiPart(o).Signature {
		return o.Without("thought_signature").WithText("thoughtSignature", p.Signature)
	}
	return o
}

func newGeminiPart(p Part) jsontree.Object {
	var part, inner jsontree.Object
	if p.IsTool() && transcript.HasOwnID(p.ID) {
		inner = inner.WithText("id", p.ID)
	}
	switch mediaType, data := p.inline(); {
	case p.Kind == Call:
		return part.WithObject("functionCall", inner.WithText("name", p.Name).With("args", argumentsObject(p.Text)))
	case p.Kind == Result:
		wrapper := "output"
		if p.Failed {
			wrapper = "error"
		}
		response := jsontree.Object{}.WithText(wrapper, JoinedText(p.Content))
		return part.WithObject("functionResponse", inner.WithText("name", p.Name).WithObject("response", response))
	case p.Kind == Text:
		return part.WithText("text", p.Text)
	case data != "":
		return part.WithObject("inlineData", inner.WithText("mimeType", mediaType).WithText("data", data))
	}
	return part.WithObject("fileData", inner.WithText("mimeType", imageTypeOf(p.URL)).WithText("fileUri", p.URL))
}

// imageTypeOf goes by an address's extension. Gemini wants a type, which the other formats do not give.
func imageTypeOf(url string) string {
	path, _, _ := strings.Cut(strings.ToLower(url), "?")
	if extension := path[strings.LastIndexByte(path, '.')+1:]; extension == "png" || extension == "webp" {
		return "image/" + extension
	}
	return "image/jpeg"
}
