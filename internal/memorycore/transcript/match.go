package transcript

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// A Matcher takes one text out of messages, and leaves the rest of them.
type Matcher struct {
	text string
	// escaped matches the text with any of its characters as a JSON escape, however often that was escaped again.
	escaped *regexp.Regexp
}

const maxMatchBytes = 4096

// NewMatcher refuses a text that is blank or long.
func NewMatcher(text string) (*Matcher, error) {
	if len(text) > maxMatchBytes {
		return nil, refusal.TooLarge("match", "is %d bytes; the limit is %d. Redact the whole message instead",
			len(text), maxMatchBytes)
	}
	if err := value.CheckContent("match", text); err != nil {
		return nil, err
	}
	var pattern strings.Builder
	for _, r := range text {
		pattern.WriteString("(?:")
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&pattern, `\\+u(?i:%04x)`, unit)
		}
		if at := strings.IndexRune("\"\\/\b\f\n\r\t", r); at >= 0 {
			pattern.WriteString(`|\\+` + regexp.QuoteMeta(`"\/bfnrt`[at:at+1]))
		}
		pattern.WriteString("|" + regexp.QuoteMeta(string(r)) + ")")
	}
	escaped, err := regexp.Compile(pattern.String())
	return &Matcher{text: text, escaped: escaped}, err
}

// Without returns a decoded message with the Placeholder wherever it has the text, or false if it has it nowhere.
// The result is nil if that would be an invalid message, so that all of its text must go.
func (x *Matcher) Without(m v1alpha1.Message) (replacement *v1alpha1.Message, found bool) {
	next := m
	next.Content, next.JSON = x.inText(m.Content), x.inJSON([]byte(m.JSON), true)
	next.Metadata = v1alpha1.JSONText(x.inJSON([]byte(m.Metadata), false))
	if next == m {
		return nil, false
	}
	// A reasoning item may have the same text in its encrypted content.
	if _, err := replace(m, next); err != nil || next.JSON != m.JSON && Derive(m).reasoning {
		return nil, true
	}
	return &next, true
}

// inText returns text without the match. Text that is JSON, as arguments and results often are, stays JSON.
func (x *Matcher) inText(text string) string {
	if !strings.Contains(text, x.text) && !strings.Contains(text, `\`) {
		return text
	}
	parsed := jsontext.Value(strings.TrimSpace(text))
	if kind := parsed.Kind(); kind != '{' && kind != '[' && kind != '"' || value.Check(parsed) != nil {
		return x.blot(text)
	}
	if strings.ContainsAny(x.text, `"\,:`) { // it may have been copied with JSON's own punctuation, or span values
		spanning := strings.ReplaceAll(text, x.text, Placeholder)
		if parsed = jsontext.Value(strings.TrimSpace(spanning)); value.Check(parsed) != nil {
			return x.blot(spanning)
		}
		text = spanning
	}
	if after := x.inJSON(parsed, false); after != string(parsed) {
		return after
	}
	return text
}

// blot replaces each match, except in the Placeholders of earlier redactions.
func (x *Matcher) blot(text string) string {
	parts := []string{text}
	if strings.Contains(Placeholder, x.text) {
		parts = strings.Split(text, Placeholder)
	}
	for i, part := range parts {
		parts[i] = x.escaped.ReplaceAllLiteralString(part, Placeholder)
	}
	return strings.Join(parts, Placeholder)
}

// inJSON returns JSON without the match, and byte for byte as it was if it has none.
// In a provider's own structure it changes only strings that hold content. In other JSON it changes anything.
func (x *Matcher) inJSON(text jsontext.Value, ofProvider bool) string {
	switch text.Kind() {
	case '"':
		before := jsontree.ParseString(text)
		if after := x.inText(before); after != before {
			return value.Armor(value.Marshal(after))
		}
	case '0':
		if !ofProvider && strings.Contains(string(text), x.text) {
			return value.Marshal(x.inText(string(text)))
		}
	case '[':
		return x.inArray(text, ofProvider)
	case '{':
		return x.inObject(text, ofProvider)
	}
	return string(text)
}

func (x *Matcher) inArray(text jsontext.Value, ofProvider bool) string {
	var elements []string
	changed := false
	for _, element := range jsontree.ParseArray(text) {
		after := x.inJSON(element, ofProvider)
		if after != string(element) {
			changed = true
			if ofProvider && jsontree.ParseObject(element).Text("type") == "thinking" {
				continue // its signature would no longer match
			}
		}
		elements = append(elements, after)
	}
	switch {
	case !changed:
		return string(text)
	case len(elements) == 0:
		return placeholderJSON // content must not be empty
	}
	return jsontree.EncodeArray(elements)
}

// openMembers are those members of a provider's structure whose JSON is the user's or the model's.
var openMembers = []string{"input", "arguments", "metadata", "env", "args", "response"}

func (x *Matcher) inObject(text jsontext.Value, ofProvider bool) string {
	before := jsontree.ParseObject(text)
	after, changed := slices.Clone(before), false
	for i, m := range before {
		switch {
		case !ofProvider:
			after[i] = jsontree.Member{Name: x.inText(m.Name), Value: []byte(x.inJSON(m.Value, false))}
			if name := after[i].Name; name != m.Name && (before.Get(name) != nil || after[:i].Get(name) != nil) {
				after[i].Name += strconv.Itoa(i) // an object cannot have a name twice
			}
		case isStructure(before, m):
		case m.Name == "name": // a name must not have brackets
			after[i].Value = []byte(strings.ReplaceAll(x.inJSON(m.Value, true), Placeholder, "redacted"))
		default:
			after[i].Value = []byte(x.inJSON(m.Value, !slices.Contains(openMembers, m.Name)))
		}
		changed = changed || after[i].Name != m.Name || !bytes.Equal(after[i].Value, m.Value)
	}
	if !changed {
		return string(text)
	}
	if ofProvider {
		after = after.Without("thoughtSignature", "thought_signature") // it holds thoughts about the text, encrypted
	}
	return after.Encode()
}

var (
	keyword = regexp.MustCompile(`^[a-z][a-z0-9_/+.-]*$`)
	// encoded is a data URL in base64, or so much of base64's alphabet that it is no text.
	encoded = regexp.MustCompile(`^(data:[^,]*;base64,|[\w+/=-]{64})`)
)

// isStructure reports whether a member of a provider's object is an id, a keyword or encoded data,
// in which a match is an accident and a change would break the message.
func isStructure(within jsontree.Object, m jsontree.Member) bool {
	switch m.Name {
	case "call_id", "callId", "tool_call_id", "tool_use_id", "approval_request_id", "file_id", "cache_control",
		"signature", "thoughtSignature", "thought_signature", "fingerprint", "images":
		return true
	case "type", "role", "status", "phase", "media_type", "mimeType", "mime_type":
		return keyword.MatchString(jsontree.ParseString(m.Value))
	case "id":
		return keyword.MatchString(within.Text("type")) || within.First("role", "function", "args", "response") != nil
	case "name":
		return within.Text("type") == "server_tool_use"
	case "data", "result", "url", "image_url", "file_data":
		return within.Text("type") != "text" && encoded.MatchString(jsontree.ParseString(m.Value))
	}
	return strings.HasPrefix(m.Name, "encrypted_")
}
