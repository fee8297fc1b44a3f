package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// conversation is the messages of one conversation as the file has them, before their format is known.
type conversation struct {
	// request is the object around the messages, if there is one.
	request  object
	messages []object
}

func (f *File) readConversations(documents []node) error {
	conversations, err := split(documents)
	if err != nil {
		return err
	}
	if f.Format == "" {
		if f.Format, f.Guessed, err = detect(conversations); err != nil {
			return err
		}
	}
	for _, c := range conversations {
		messages := make([]Message, len(c.messages))
		for i, o := range c.messages {
			m, err := f.Format.message(o)
			if err != nil {
				return o.errorf("message %d: %w", i, err)
			}
			messages[i] = Message{m, o.offset}
		}
		f.Conversations = append(f.Conversations, messages)
	}
	return nil
}

func isConversation(o object) bool {
	isMessage := o.has("role") || o.has("type") && !o.has("messages")
	return o.kind() == '[' || o.hasAny("messages", "input") && !isMessage
}

// split finds a file's conversations. Its documents, or the elements of its only array,
// are either a conversation each or the messages of a single one.
func split(documents []node) ([]conversation, error) {
	if len(documents) == 1 && documents[0].kind() == '[' {
		documents = documents[0].elements()
	}
	if len(documents) == 0 {
		return nil, errors.New("the file holds no messages")
	}
	if !isConversation(documents[0].object()) {
		c, err := newConversation(object{}, documents)
		return []conversation{c}, err
	}
	conversations := make([]conversation, len(documents))
	for i, document := range documents {
		request := document.object()
		if !isConversation(request) {
			return nil, request.errorf(`found %s, but a conversation has "messages" or "input"`, request.describe())
		}
		messages, err := messagesOf(request)
		if err != nil {
			return nil, err
		}
		if conversations[i], err = newConversation(request, messages); err != nil {
			return nil, err
		}
	}
	return conversations, nil
}

// messagesOf lists a request's messages, after its system prompt as a message.
func messagesOf(request object) ([]node, error) {
	asMessage := func(role v1alpha1.Role, content node) node {
		content.raw = fmt.Appendf(nil, `{"role":%q,"content":%s}`, role, content.raw)
		return content
	}
	var messages []node
	for _, name := range []string{"system", "instructions"} {
		switch prompt := request.members[name]; {
		case prompt.text() != "" || len(prompt.elements()) > 0:
			messages = append(messages, asMessage(v1alpha1.RoleSystem, prompt))
		case prompt.isSet() && prompt.kind() != '"' && prompt.kind() != '[':
			return nil, prompt.errorf("%q must be a string or a list, not %s", name, prompt.describe())
		}
	}
	list := request.node
	switch {
	case request.has("messages", "input"):
		return nil, request.errorf(`a conversation has "messages" or "input", not both`)
	case request.has("messages"):
		list = request.members["messages"]
	case request.members["input"].text() != "":
		return append(messages, asMessage(v1alpha1.RoleUser, request.members["input"])), nil
	case request.has("input"):
		list = request.members["input"]
	}
	elements := list.elements()
	if len(elements) == 0 {
		return nil, list.errorf("the conversation has no list of messages, or an empty one")
	}
	return append(messages, elements...), nil
}

func newConversation(request object, messages []node) (conversation, error) {
	c := conversation{request: request}
	for _, n := range messages {
		o := n.object()
		switch {
		case !o.has("role") && (shapeOf(o) != "" && !o.has("content") || o.hasAny("results", "entities", "items")):
			return c, o.errorf("these are memories; import them into memories/NAME")
		case request.has("basis") && o.has("index", "time"):
			return c, o.errorf("this is how Mnemo describes a stored message; " +
				"to copy a transcript, use export and restore, or import what log -o openai-chat prints")
		case !o.hasAny("role", "type"):
			return c, o.errorf(`unknown format: found %s, but a message has a "role", `+
				`and a conversation "messages" or "input"`, o.describe())
		}
		c.messages = append(c.messages, o)
	}
	return c, nil
}

// message checks a message of the file, and returns it as it is stored in this format.
func (f Format) message(o object) (m v1alpha1.Message, err error) {
	if f == FormatPlain {
		role, content := o.members["role"], o.members["content"]
		if len(o.members) != 2 || content.kind() != '"' {
			return m, fmt.Errorf("found %s, but a plain message has just a role and text as content", o.describe())
		}
		return transcript.Decode(v1alpha1.Message{Role: v1alpha1.Role(role.text()), Content: content.text()})
	}
	compact := o.raw.Clone()
	if err := compact.Compact(); err != nil {
		return m, err
	}
	return transcript.Decode(v1alpha1.Message{Format: v1alpha1.Format(f), JSON: string(compact)})
}

// detect takes the format from what only one provider has, and refuses a file with signs of two.
func detect(conversations []conversation) (format Format, guessed bool, err error) {
	var first node
	note := func(sign Format, at node) {
		if sign != "" && format == "" {
			format, first = sign, at
		} else if sign != "" && sign != format && err == nil {
			err = at.errorf("this looks like %s, but %s like %s; split the file, or choose with --format",
				sign, at.source.position(first.offset), format)
		}
	}
	plain := true
	for _, c := range conversations {
		note(requestSign(c.request), c.request.node)
		for _, o := range c.messages {
			note(messageSign(o), o.node)
			if plain {
				m, err := FormatPlain.message(o)
				plain = err == nil && m.Role != v1alpha1.RoleTool
			}
		}
	}
	switch {
	case format != "" || err != nil:
		return format, false, err
	case plain:
		return FormatPlain, false, nil
	case strings.Contains(conversations[0].request.members["model"].text(), "claude"):
		return formatAnthropic, false, nil
	}
	return formatChat, true, nil
}

func requestSign(request object) Format {
	switch {
	case request.has("input"):
		return formatResponses
	case request.members["system"].isSet(), request.has("anthropic_version"):
		return formatAnthropic
	}
	return ""
}

func messageSign(o object) Format {
	switch {
	case !o.has("role"):
		return formatResponses
	case o.hasAny("tool_calls", "tool_call_id", "function_call", "refusal"):
		return formatChat
	case o.has("stop_reason"):
		return formatAnthropic
	}
	var sign Format
	for _, part := range o.members["content"].elements() {
		sign = cmp.Or(sign, partSign(part.object()))
	}
	if o.members["type"].text() == "message" {
		return cmp.Or(sign, formatResponses)
	}
	return sign
}

func partSign(part object) Format {
	kind := part.members["type"].text()
	switch kind {
	case "image_url", "file":
		return formatChat
	case "input_text", "input_image", "input_file", "output_text":
		return formatResponses
	case "image", "document", "thinking", "redacted_thinking", "search_result", "compaction":
		return formatAnthropic
	}
	if strings.HasSuffix(kind, "tool_use") || strings.HasSuffix(kind, "tool_result") || part.has("citations") {
		return formatAnthropic
	}
	return ""
}
