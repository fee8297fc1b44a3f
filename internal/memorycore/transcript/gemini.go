package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
)

// NoSignature is the thought signature that Gemini documents for a call which has none of its own.
const NoSignature = "skip_thought_signature_validator"

// GeminiPart is a part of a Gemini content. It has no type, but one member that tells what it is.
// The API takes each name in two spellings, and its Python SDK writes the members that are not set as null.
type GeminiPart struct {
	Call, Response, Media jsontree.Object
	MediaType, Signature  string
	Thought               bool
}

// ReadGeminiPart finds the members of a part.
func ReadGeminiPart(part jsontree.Object) GeminiPart {
	media := part.Object("inlineData", "inline_data", "fileData", "file_data")
	return GeminiPart{
		Call:     part.Object("functionCall", "function_call"),
		Response: part.Object("functionResponse", "function_response"),
		Media:    media, MediaType: media.Text("mimeType", "mime_type"),
		Signature: part.Text("thoughtSignature", "thought_signature"), Thought: part.Get("thought").Kind() == 't',
	}
}

// CallID is the id of a call or a response, which may have none.
func (p GeminiPart) CallID() string {
	tool := slices.Concat(p.Call, p.Response)
	return cmp.Or(tool.Text("id"), ByName(tool.Text("name")))
}

// Result is the text of a response. That must be an object, so one string is taken out of its usual wrappers.
func (p GeminiPart) Result() (text string, failed bool) {
	response := p.Response.Object("response")
	if wrapped := response.First("output", "result", "error"); len(response) == 1 && wrapped.Kind() == '"' {
		return jsontree.ParseString(wrapped), response[0].Name == "error"
	}
	return jsontree.TextOrJSON(p.Response.Get("response")), false
}

// GeminiRole is the role of a content, which is the user's if it names none.
func GeminiRole(content jsontree.Object) v1alpha1.Role {
	switch role := content.Text("role"); role {
	case "model":
		return v1alpha1.RoleAssistant
	case "", "function", "tool":
		return v1alpha1.RoleUser
	default:
		return v1alpha1.Role(role)
	}
}

func (c *Content) addGeminiContent(content jsontree.Object) {
	c.Role = GeminiRole(content)
	for _, part := range content.Objects("parts") {
		c.addGeminiPart(part)
	}
}

func (c *Content) addGeminiPart(members jsontree.Object) {
	switch part := ReadGeminiPart(members); {
	case part.Call != nil:
		c.addCall(part.Call, part.CallID())
	case part.Response != nil:
		c.addResult(part.CallID(), part.Response.Text("name"), func() {
			text, _ := part.Result()
			c.add(PartText, text)
			for _, attached := range part.Response.Objects("parts") {
				c.addGeminiPart(attached)
			}
		})
	case part.Media != nil:
		family, _, _ := strings.Cut(part.MediaType, "/")
		c.add(cmp.Or(mediaTypes[family], PartFile), part.Media.Text("displayName", "display_name"))
	case part.Thought:
		c.addValue(PartReasoning, members.Get("text"))
	default:
		c.addMembers(PartText, members, "thoughtSignature", "thought_signature")
	}
}

func blankGeminiContent(content jsontree.Object) jsontree.Object {
	var parts []jsontree.Object
	for _, members := range content.Objects("parts") {
		var blank jsontree.Object
		switch part := ReadGeminiPart(members); {
		case part.Call != nil:
			parts = append(parts, blank.WithObject("functionCall", part.Call.Only("id", "name").With("args", "{}")))
		case part.Response != nil:
			response := part.Response.Only("id", "name").With("response", `{"output":`+placeholderJSON+`}`)
			parts = append(parts, blank.WithObject("functionResponse", response))
		}
	}
	if len(parts) == 0 {
		parts = append(parts, jsontree.Object{}.With("text", placeholderJSON))
	}
	return content.Only("role").WithObjects("parts", parts)
}
