package transcript

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// ClipMark stands where a View has taken something out of a long entry.
const ClipMark = "[clipped]"

// A Shortener cuts a message down, and leaves it in a shape that its provider accepts.
type Shortener struct {
	// Bytes is how much of each text stays.
	Bytes int
	// DropMedia puts the ClipMark in place of each image, sound and file.
	DropMedia bool
}

// Message returns a decoded message with the middle of each long text taken out.
func (s Shortener) Message(m v1alpha1.Message) v1alpha1.Message {
	if m.Content = s.text(m.Content); m.Format != "" {
		m.JSON = s.object(jsontree.ParseObject([]byte(m.JSON))).Encode()
	}
	return m
}

// Skeleton is the least that a message can be cut to: its role, and the ids and names of its calls and results.
func Skeleton(m v1alpha1.Message) v1alpha1.Message {
	blank := Blank(m)
	m.Content = strings.ReplaceAll(blank.Content, Placeholder, ClipMark)
	m.JSON = strings.ReplaceAll(blank.JSON, Placeholder, ClipMark)
	return m
}

// text keeps the end too, since a question often follows a long paste, and an error a long log.
func (s Shortener) text(text string) string {
	if len(text) <= s.Bytes+len(ClipMark) {
		return text
	}
	head, tail := s.Bytes*2/3, len(text)-s.Bytes/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return strings.TrimSpace(text[:head] + " " + ClipMark + " " + text[tail:])
}

// textMembers are those members of a provider's structure whose strings are free text.
var textMembers = []string{
	"text", "content", "output", "result", "error", "refusal", "reasoning_content", "stdout", "stderr", "logs", "code",
	"input", "diff", "data",
}

func (s Shortener) object(o jsontree.Object) jsontree.Object {
	if s.DropMedia && o.First("images") != nil { // Ollama has them beside the content
		o = o.Without("images").WithText("content", o.Text("content")+" "+ClipMark)
	}
	short := slices.Clone(o)
	for i, m := range o {
		kind := m.Value.Kind()
		switch {
		case m.Name == "arguments", kind == '{' && slices.Contains([]string{"input", "args", "response"}, m.Name):
			short[i].Value = s.openJSON(m.Value)
		case kind == '{':
			short[i].Value = jsontext.Value(s.object(jsontree.ParseObject(m.Value)).Encode())
		case kind == '[':
			short[i].Value = s.array(jsontree.ParseArray(m.Value))
		case kind != '"' || !slices.Contains(textMembers, m.Name):
		case m.Name == "data" && o.Text("type") != "text", o.Text("type") == "image_generation_call":
			// These are encoded, and no text.
		default:
			short[i].Value = jsontext.Value(value.Marshal(s.text(jsontree.ParseString(m.Value))))
		}
	}
	return short
}

// openJSON shortens arguments or a response, which must stay an object, or the text of one.
func (s Shortener) openJSON(whole jsontext.Value) jsontext.Value {
	text := jsontree.TextOrJSON(whole)
	if strings.HasPrefix(text, `{"clipped":"`) && strings.Contains(text, ClipMark) && value.Check([]byte(text)) == nil {
		text = jsontree.ParseObject([]byte(text)).Text("clipped") // it was cut before
	}
	short := s.text(text)
	if short == text {
		return whole
	}
	short = jsontree.Object{}.WithText("clipped", short).Encode()
	if whole.Kind() == '"' {
		short = value.Marshal(short)
	}
	return jsontext.Value(short)
}

func (s Shortener) array(elements []jsontext.Value) jsontext.Value {
	var short []string
	for _, element := range joinTexts(elements) {
		block := jsontree.ParseObject(element)
		switch kind := block.Text("type"); {
		case block == nil:
			short = append(short, string(element))
		case kind == "thinking" && s.text(block.Text("thinking")) != block.Text("thinking"):
			// Its signature would not match a shorter text, so all of it goes.
		case s.DropMedia && ReadGeminiPart(block).Media != nil:
			short = append(short, `{"text":"`+ClipMark+`"}`)
		case s.DropMedia && (kind == "input_image" || kind == "input_file"):
			short = append(short, `{"type":"input_text","text":"`+ClipMark+`"}`)
		case s.DropMedia && mediaTypes[kind] != "":
			short = append(short, `{"type":"text","text":"`+ClipMark+`"}`)
		default:
			short = append(short, s.object(block).Encode())
		}
	}
	return jsontext.Value(jsontree.EncodeArray(short))
}

// joinTexts makes one block of a list that has only text blocks, so that many short ones are cut like a long one.
func joinTexts(elements []jsontext.Value) []jsontext.Value {
	var texts []string
	for _, element := range elements {
		block := jsontree.ParseObject(element)
		if block.Get("text").Kind() != '"' || ReadGeminiPart(block).Thought {
			return elements
		}
		texts = append(texts, block.Text("text"))
	}
	if len(texts) < 2 {
		return elements
	}
	joined := jsontree.ParseObject(elements[0]).WithText("text", strings.Join(texts, "\n"))
	return []jsontext.Value{jsontext.Value(joined.Encode())}
}
