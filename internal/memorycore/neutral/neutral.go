// Package neutral is the one form through which messages pass between the providers' formats.
// Each format has a file with its reader and its writer.
//
// A message and its parts remember the JSON that they were read from. The writer of that same format starts from it,
// and so keeps all that this form has no field for.
package neutral

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Message is what one speaker says at once. Tool results are parts of a user's message.
type Message struct {
	// Role is empty if the message names one that no provider has.
	Role  v1alpha1.Role
	Parts []Part
	Origin
}

// Origin is where a message or a part was read from. It is zero for one that is plain, or made in this form.
type Origin struct {
	Format v1alpha1.Format
	// Stored is nil if that format's writer cannot use the JSON as it is.
	Stored jsontree.Object
}

// storedAs returns what the writer of a format starts from.
func (o Origin) storedAs(format v1alpha1.Format) jsontree.Object {
	if o.Format != format {
		return nil
	}
	return o.Stored
}

// Kind says what a part is.
type Kind int

// The kinds of parts. Reasoning and Other mean something only in their own format.
const (
	Text Kind = iota
	Media
	Call
	Result
	Reasoning
	Other
)

// Part is one piece of a message.
type Part struct {
	Kind Kind
	// Type is the provider's name for it.
	Type string
	// Text is what is said, or a call's arguments.
	Text string
	// URL is where media is, or a data URL. It is empty for a file that was uploaded to the provider.
	URL string
	// ID joins a call and its result, as a CallID of the transcript package does.
	ID string
	// Name is that of a tool or a file.
	Name string
	// Content is what a result holds.
	Content []Part
	Failed  bool
	// Hosted marks a call or a result of a tool that the provider runs itself.
	Hosted bool
	// CallType is the Type of the call that a result answers, if that is in the format to be written.
	CallType string
	// Signature is what a provider needs back with its reasoning.
	Signature string
	Origin
}

// Said returns a part that is text.
func Said(text string) Part { return Part{Kind: Text, Type: "text", Text: text} }

// IsTool reports whether a part is a call or a result.
func (p Part) IsTool() bool { return p.Kind == Call || p.Kind == Result }

// Has reports whether the message has a part of this kind that the provider does not run itself.
func (m Message) Has(kind Kind) bool {
	return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == kind && !p.Hosted })
}

// dialect is one provider's format. Its writer may need several messages for one.
type dialect struct {
	read  func(jsontree.Object) Message
	write func(Message) []jsontree.Object
}

const (
	chat      = v1alpha1.FormatOpenAIChat
	responses = v1alpha1.FormatOpenAIResponses
	anthropic = v1alpha1.FormatAnthropic
	gemini    = v1alpha1.FormatGemini
)

var dialects = map[v1alpha1.Format]dialect{
	chat:      {readChat, writeChat},
	responses: {readResponses, writeResponses},
	anthropic: {readAnthropic, writeAnthropic},
	gemini:    {readGemini, writeGemini},
}

// ResultMark starts a tool's result that is given as a user's text, because it has no call to belong to.
const ResultMark = "[result]\n"

// Read reads a decoded message.
func Read(m v1alpha1.Message) Message {
	d, known := dialects[m.Format]
	switch {
	case known:
		return d.read(jsontree.ParseObject([]byte(m.JSON)))
	case m.Role == v1alpha1.RoleTool:
		return Message{Role: v1alpha1.RoleUser, Parts: []Part{Said(ResultMark + m.Content)}}
	}
	return Message{Role: m.Role, Parts: []Part{Said(m.Content)}}
}

// Write returns the JSON of a message in a provider's format. Each part must be one that the format [Carries].
func Write(format v1alpha1.Format, m Message) []string {
	var texts []string
	for _, written := range dialects[format].write(m) {
		texts = append(texts, written.Encode())
	}
	return texts
}

// Carries reports whether a format can hold a part of a message with this role.
func Carries(format v1alpha1.Format, role v1alpha1.Role, p Part) bool {
	switch {
	case p.Kind == Media:
		return carriesMedia(format, role, p)
	case p.Hosted, p.Kind == Reasoning, p.Kind == Other:
		return p.Format == format
	case p.Kind == Call:
		return role == v1alpha1.RoleAssistant && p.Name != ""
	}
	return true
}

// Uncarried names the members of a message and of its parts that hold something, and that only their own format has.
func Uncarried(m Message) (names []string) {
	members := m.Stored.Only("name", "annotations")
	for _, p := range m.Parts {
		members = append(members, p.Stored.Only("citations", "annotations", "cache_control")...)
	}
	for _, member := range members {
		text := jsontree.TextOrJSON(member.Value)
		if text != "" && text != "[]" && !slices.Contains(names, member.Name) {
			names = append(names, member.Name)
		}
	}
	return names
}

var roles = map[string]v1alpha1.Role{
	"user": v1alpha1.RoleUser, "human": v1alpha1.RoleUser,
	"assistant": v1alpha1.RoleAssistant, "ai": v1alpha1.RoleAssistant, "model": v1alpha1.RoleAssistant,
	"system": v1alpha1.RoleSystem, "developer": v1alpha1.RoleDeveloper,
	"tool": v1alpha1.RoleTool, "function": v1alpha1.RoleTool,
}

// RoleNamed returns the role that a name means, such as Assistant or ai, or "" if it means none.
func RoleNamed(name string) v1alpha1.Role { return roles[strings.ToLower(name)] }

// speaker is the Role of a Message that names this one.
func speaker(name string) v1alpha1.Role {
	if role := RoleNamed(name); role != v1alpha1.RoleTool {
		return role
	}
	return v1alpha1.RoleUser
}

// readContent reads a member that is either a string or a list of blocks.
func readContent(o jsontree.Object, name string, format v1alpha1.Format, read func(jsontree.Object) Part) []Part {
	var parts []Part
	switch content := o.Get(name); content.Kind() {
	case '[':
		for _, element := range jsontree.ParseArray(content) {
			part := Said(jsontree.TextOrJSON(element))
			if block := jsontree.ParseObject(element); block.Text("type") != "" {
				part = read(block)
				part.Type = block.Text("type")
			}
			parts = append(parts, part)
		}
	default:
		if text := jsontree.TextOrJSON(content); text != "" {
			parts = append(parts, Part{Kind: Text, Type: "text", Text: text, Origin: Origin{Format: format}})
		}
	}
	return parts
}

// withContent is the inverse of readContent. It writes a string if it can, unless the member was a list before.
func withContent(o jsontree.Object, name string, parts []Part, write func(Part) jsontree.Object) jsontree.Object {
	switch {
	case len(parts) == 0:
		return o.WithText(name, "")
	case len(parts) == 1 && parts[0].Kind == Text && o.Get(name).Kind() != '[':
		return o.WithText(name, parts[0].Text)
	}
	return o.WithObjects(name, writeEach(parts, write))
}

func writeEach(parts []Part, write func(Part) jsontree.Object) []jsontree.Object {
	blocks := make([]jsontree.Object, len(parts))
	for i, p := range parts {
		blocks[i] = write(p)
	}
	return blocks
}

// typed starts an object with its type.
func typed(kind string) jsontree.Object { return jsontree.Object{}.WithText("type", kind) }

// Split returns the parts of one kind, and the others.
func Split(parts []Part, kind Kind) (ofKind, others []Part) {
	for _, p := range parts {
		if p.Kind == kind {
			ofKind = append(ofKind, p)
		} else {
			others = append(others, p)
		}
	}
	return ofKind, others
}

// JoinedText is the text of some parts, one a line.
func JoinedText(parts []Part) string {
	texts, _ := Split(parts, Text)
	lines := make([]string, len(texts))
	for i, p := range texts {
		lines[i] = p.Text
	}
	return strings.Join(lines, "\n")
}

// argumentsObject is a call's arguments for a provider that wants an object.
// A model may have written free text, or broken off in the middle of its JSON.
func argumentsObject(arguments string) string {
	trimmed := cmp.Or(strings.TrimSpace(arguments), "{}")
	if trimmed[0] == '{' && value.Check([]byte(trimmed)) == nil {
		return trimmed
	}
	return jsontree.Object{}.WithText("input", arguments).Encode()
}

// argumentsText is a call's arguments for a provider that wants the text of an object.
// It takes its own calls back as they are.
func argumentsText(format v1alpha1.Format, call Part) string {
	if call.Format == format {
		return call.Text
	}
	return argumentsObject(call.Text)
}

// idOrName is the ID of a call or a result that may have none.
func idOrName(id, tool string) string { return cmp.Or(id, transcript.ByName(tool)) }
