// Package providerrules tells tests which of a provider's rules a request's history breaks.
//
// The rules come from the providers' documentation, SDK types and error messages. The package shares no code with
// the renderer, so that a mistake in one does not hide in the other. A request here names no model, so a rule counts
// if any current model enforces it. Signatures and encrypted content are checked for presence only.
//
// Two things that a provider may refuse are not faults, because an agent adds to a history before it sends it: calls
// of the last assistant turn may lack results, and a history may be empty or end with an assistant turn.
package providerrules

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Check returns the rules that the request breaks, each as "place: sentence", or nothing if it breaks none. The format
// is "openai-chat", "openai-responses", "anthropic" or "gemini". Fields beside the history are ignored.
func Check(format string, request []byte) []string {
	var body object
	decoder := json.NewDecoder(bytes.NewReader(request))
	// Arguments may hold numbers that overflow a float64.
	decoder.UseNumber()
	if !utf8.Valid(request) || !json.Valid(request) || decoder.Decode(&body) != nil || body == nil {
		return []string{"request: is not a JSON object in UTF-8"}
	}
	c := &checker{}
	root := node{"request", body}
	switch format {
	case "openai-chat":
		c.chat(root)
	case "openai-responses":
		c.responses(root)
	case "anthropic":
		c.anthropic(root)
	case "gemini":
		c.gemini(root)
	default:
		c.fault(root, "format %q is unknown", format)
	}
	return c.faults
}

type object = map[string]any

// A node is a JSON value and its place. Reading it as the wrong type gives a zero value, so that one fault does not
// stop the search for others.
type node struct {
	at    string
	value any
}

func (n node) get(key string) node {
	fields, _ := n.value.(object)
	return node{strings.TrimPrefix(n.at+"."+key, "request."), fields[key]}
}

func (n node) has(key string) bool { return n.get(key).value != nil }

func (n node) str(key string) string { return n.get(key).text() }

func (n node) text() string {
	s, _ := n.value.(string)
	return s
}

func (n node) items() []node {
	values, _ := n.value.([]any)
	items := make([]node, len(values))
	for i, value := range values {
		items[i] = node{fmt.Sprintf("%s[%d]", n.at, i), value}
	}
	return items
}

func (n node) kind() string {
	switch n.value.(type) {
	case string:
		return "string"
	case object:
		return "object"
	case []any:
		return "array"
	case bool:
		return "bool"
	case nil:
		return "null"
	}
	return "number"
}

func (n node) emptyArray() bool { return n.kind() == "array" && len(n.items()) == 0 }

type checker struct{ faults []string }

func (c *checker) fault(n node, format string, args ...any) {
	c.faults = append(c.faults, n.at+": "+fmt.Sprintf(format, args...))
}

// shape checks an object against a list such as "id!:string content:string|array extra", in which "!" marks a
// required field and a field without types may hold anything. It returns the fields that the list does not name.
func (c *checker) shape(n node, list string) []string {
	fields, ok := n.value.(object)
	if !ok {
		c.fault(n, "must be an object")
		return nil
	}
	rest := maps.Clone(fields)
	for field := range strings.FieldsSeq(list) {
		name, kinds, typed := strings.Cut(field, ":")
		name, required := strings.CutSuffix(name, "!")
		_, present := fields[name]
		delete(rest, name)
		switch {
		case !present && required:
			c.fault(n.get(name), "is required")
		case present && typed && !slices.Contains(strings.Split(kinds, "|"), n.get(name).kind()):
			c.fault(n.get(name), "must be of type %s", strings.ReplaceAll(kinds, "|", " or "))
		}
	}
	return slices.Sorted(maps.Keys(rest))
}

// exactShape is shape for objects in which the provider refuses fields that it does not know.
func (c *checker) exactShape(n node, list string) {
	for _, name := range c.shape(n, list) {
		c.fault(n.get(name), "is an unknown field")
	}
}

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

func (c *checker) oneOf(n node, words string) bool {
	ok := among(n.text(), words)
	if !ok {
		c.fault(n, "%.40q is not one of: %s", n.text(), words)
	}
	return ok
}

func (c *checker) optionalOneOf(n node, words string) {
	if n.value != nil {
		c.oneOf(n, words)
	}
}

// length, like matches, leaves a value that is not a string for shape to report.
func (c *checker) length(n node, limit int) {
	c.filled(n)
	if utf8.RuneCountInString(n.text()) > limit {
		c.fault(n, "is longer than %d characters", limit)
	}
}

func (c *checker) filled(n node) {
	if n.value == "" || n.emptyArray() {
		c.fault(n, "must not be empty")
	}
}

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (c *checker) matches(n node, pattern *regexp.Regexp) {
	if n.kind() == "string" && !pattern.MatchString(n.text()) {
		c.fault(n, "must match %s", pattern)
	}
}

// base64 checks that the text is standard base64 of at least one byte, and returns the bytes.
func (c *checker) base64(n node, text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) == 0 {
		c.fault(n, "must hold base64 data")
	}
	return data
}

func hasScheme(address, schemes string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && among(u.Scheme, schemes)
}

// dataURL checks a base64 data URL, and returns its media type.
func (c *checker) dataURL(n node) (string, bool) {
	rest, isData := strings.CutPrefix(n.text(), "data:")
	header, data, isBase64 := strings.Cut(rest, ";base64,")
	mediaType, _, _ := strings.Cut(header, ";")
	if !isData || !isBase64 || !strings.Contains(mediaType, "/") {
		c.fault(n, "must be a base64 data URL with a media type")
		return "", false
	}
	c.base64(n, data)
	return mediaType, true
}

// Both OpenAI APIs take an image as a web address, or as a data URL of a PNG, JPEG, WebP or GIF.
func (c *checker) openAIImage(n node) {
	if hasScheme(n.text(), "http https") {
		return
	}
	mediaType, ok := c.dataURL(n)
	if ok && !among(strings.ToLower(mediaType), "image/png image/jpeg image/jpg image/webp image/gif") {
		c.fault(n, "image type %.40q is not supported", mediaType)
	}
}

// Both OpenAI APIs take a file from exactly one source, and inline data as a data URL with a file name.
func (c *checker) openAIFile(n node, sources string) {
	c.exactlyOne(n, sources)
	if n.has("file_data") {
		c.dataURL(n.get("file_data"))
		if n.str("filename") == "" {
			c.fault(n, "file_data needs a filename")
		}
	}
}

func (c *checker) exactlyOne(n node, keys string) {
	if len(slices.DeleteFunc(strings.Fields(keys), func(key string) bool { return !n.has(key) })) != 1 {
		c.fault(n, "must have exactly one of: %s", keys)
	}
}

// openCalls holds the ids of the calls that wait for a result, in order, so that faults are too.
type openCalls []node

func (o *openCalls) has(id string) bool {
	return slices.ContainsFunc(*o, func(call node) bool { return call.text() == id })
}

// answer closes the first call with the id, and reports whether there was one.
func (o *openCalls) answer(id string) bool {
	i := slices.IndexFunc(*o, func(call node) bool { return call.text() == id })
	if i >= 0 {
		*o = slices.Delete(*o, i, i+1)
	}
	return i >= 0
}

func (c *checker) unanswered(open *openCalls, sentence string) {
	for _, call := range *open {
		c.fault(call, "call %q %s", call.text(), sentence)
	}
	*open = nil
}
