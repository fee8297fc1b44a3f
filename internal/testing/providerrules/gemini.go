// The rules of Gemini's generateContent method. They come from Content in the Python SDK, from the API's error
// messages, and from the page on thought signatures. The provider describes them at:
//   - https://ai.google.dev/api/generate-content
//   - https://ai.google.dev/gemini-api/docs/function-calling
//   - https://ai.google.dev/gemini-api/docs/thought-signatures
//
// Apart from calls and their responses, roles need not alternate.

package providerrules

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
)

const (
	geminiData = "text inlineData fileData functionCall functionResponse executableCode codeExecutionResult " +
		"toolCall toolResponse"
	geminiMetadata = "mediaResolution mediaProcessing videoMetadata documentMetadata spreadsheetMetadata audioMetadata"
	geminiPart     = geminiData + " " + geminiMetadata + " text:string thought:bool thoughtSignature:string " +
		"partMetadata speechMetadata imageMetadata audioTranscription"
)

// camelCase gives fields the one spelling that the rules use, and drops nulls, which the API reads as unset.
func camelCase(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = camelCase(value[i])
		}
	case object:
		renamed := object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			words := strings.Split(key, "_")
			for i, word := range words {
				if i > 0 && word != "" {
					words[i] = strings.ToUpper(word[:1]) + word[1:]
				}
			}
			if value[key] != nil {
				renamed[strings.Join(words, "")] = camelCase(value[key])
			}
		}
		return renamed
	}
	return value
}

// geminiParts returns the parts of a turn that have the field.
func geminiParts(turn node, field string) []node {
	return slices.DeleteFunc(turn.get("parts").items(), func(part node) bool { return !part.has(field) })
}

func (c *checker) gemini(request node) {
	request.value = camelCase(request.value)
	c.shape(request, "contents!:array")
	if system := request.get("systemInstruction"); system.value != nil {
		c.geminiContent(system)
		// The system instruction holds only text.
		if len(geminiParts(system, "text")) != len(system.get("parts").items()) {
			c.fault(system, "must be all text")
		}
	}
	turns := request.get("contents").items()
	current := 0
	for i, turn := range turns {
		c.geminiContent(turn)
		// A turn is the user's, which is the default, or the model's.
		if turn.str("role") != "" {
			c.oneOf(turn.get("role"), "user model")
		}
		c.geminiCalls(turns, i)
		c.geminiResponses(turns, i)
		if turn.str("role") != "model" && len(geminiParts(turn, "functionResponse")) == 0 {
			current = i
		}
	}
	// Since the user last spoke, the first call of each model turn has a signature, if only a documented stand-in.
	for _, turn := range turns[current:] {
		if calls := geminiParts(turn, "functionCall"); len(calls) > 0 && calls[0].str("thoughtSignature") == "" {
			c.fault(calls[0], "the first call of a step in the current turn has no thought signature")
		}
	}
}

func (c *checker) geminiCalls(turns []node, i int) {
	turn := turns[i]
	calls := len(geminiParts(turn, "functionCall"))
	if calls == 0 {
		return
	}
	// Only the model calls.
	if turn.str("role") != "model" {
		c.fault(turn, "only a model turn may hold calls")
	}
	// A turn with calls comes straight after a user turn, which may be one of responses.
	if i == 0 || turns[i-1].str("role") == "model" {
		c.fault(turn, "a turn with calls must follow a user turn")
	}
	if i == len(turns)-1 {
		return
	}
	// The next turn has as many responses as there are calls.
	responses := len(geminiParts(turns[i+1], "functionResponse"))
	if waiting := i == len(turns)-2 && responses > 0 && responses < calls; responses != calls && !waiting {
		c.fault(turn, "has %d calls, but the next turn has %d responses", calls, responses)
	}
}

func (c *checker) geminiResponses(turns []node, i int) {
	turn := turns[i]
	responses := geminiParts(turn, "functionResponse")
	if len(responses) == 0 {
		return
	}
	// Only the user responds.
	if turn.str("role") == "model" {
		c.fault(turn, "a model turn must not hold responses")
	}
	// Responses have a turn to themselves, because some models refuse text or media beside them.
	if len(responses) != len(turn.get("parts").items()) {
		c.fault(turn, "responses share a turn with other parts")
	}
	// A turn of responses comes straight after a turn with calls.
	if i == 0 || len(geminiParts(turns[i-1], "functionCall")) == 0 {
		c.fault(turn, "a turn of responses must follow a turn with calls")
		return
	}
	// Each response has the name of a call of its own, and that call's id if both have one.
	calls := geminiParts(turns[i-1], "functionCall")
	for _, part := range responses {
		response := part.get("functionResponse")
		match := slices.IndexFunc(calls, func(part node) bool {
			call := part.get("functionCall")
			return call.str("name") == response.str("name") &&
				(call.str("id") == response.str("id") || call.str("id") == "" || response.str("id") == "")
		})
		if match < 0 {
			c.fault(response, "matches no open call by name and id")
			continue
		}
		calls = slices.Delete(calls, match, match+1)
	}
}

func (c *checker) geminiContent(content node) {
	// Content has at least one part, and neither it nor its parts have fields that the API does not know.
	c.exactShape(content, "role:string parts!:array")
	c.filled(content.get("parts"))
	for _, part := range content.get("parts").items() {
		c.exactShape(part, geminiPart)
		// A part holds one kind of data.
		c.exactlyOne(part, geminiData)
		// Text is not empty, unless the part is there to carry a signature, which is bytes.
		if part.has("thoughtSignature") {
			c.geminiBytes(part.get("thoughtSignature"))
		} else {
			c.filled(part.get("text"))
		}
		// A call has a name, and its arguments are an object.
		if call := part.get("functionCall"); call.value != nil {
			c.exactShape(call, "id:string name!:string args:object")
			c.filled(call.get("name"))
		}
		// A response has a name, its value is an object, and its own parts are media.
		if response := part.get("functionResponse"); response.value != nil {
			c.exactShape(response, "id:string name!:string response!:object parts:array willContinue scheduling")
			c.filled(response.get("name"))
			for _, media := range response.get("parts").items() {
				c.exactShape(media, "inlineData fileData "+geminiMetadata)
				c.exactlyOne(media, "inlineData fileData")
				c.geminiMedia(media)
			}
		}
		c.geminiMedia(part)
	}
}

func (c *checker) geminiMedia(part node) {
	// Inline data has bytes and a media type that says what they are.
	if blob := part.get("inlineData"); blob.value != nil {
		c.exactShape(blob, "mimeType!:string data!:string displayName")
		c.filled(blob.get("data"))
		c.geminiBytes(blob.get("data"))
		mediaType := blob.str("mimeType")
		if !strings.Contains(mediaType, "/") || mediaType == "application/octet-stream" {
			c.fault(blob, "media type %.40q is not supported", mediaType)
		}
		// An image is in one of the common photo and web formats, which leaves out SVG and BMP.
		image, isImage := strings.CutPrefix(mediaType, "image/")
		if isImage && !among(image, "png jpeg jpg webp heic heif gif avif") {
			c.fault(blob, "media type %.40q is not supported", mediaType)
		}
	}
	// A file is on the web or in Cloud Storage, so a data URL or another provider's file id will not do.
	if file := part.get("fileData"); file.value != nil {
		c.exactShape(file, "fileUri!:string mimeType:string displayName")
		if uri := file.str("fileUri"); !hasScheme(uri, "http https gs") && !strings.HasPrefix(uri, "files/") {
			c.fault(file.get("fileUri"), "must be a web or Cloud Storage address")
		}
	}
}

// Bytes are base64 in either alphabet, with or without padding, as in all JSON for protocol buffers.
func (c *checker) geminiBytes(n node) {
	text := strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(n.text(), "="))
	if _, err := base64.RawStdEncoding.DecodeString(text); err != nil {
		c.fault(n, "must hold base64 data")
	}
}
