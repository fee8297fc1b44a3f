package source

import (
	"fmt"
	"slices"
	"strings"
)

// request is the messages of one conversation as the file has them, and the object around them, if there is one.
type request struct {
	object
	messages []node
}

// histories are the members of a request that may hold its messages.
var histories = []string{"messages", "input", "contents"}

func isRequest(o object) bool {
	isMessage := o.has("role") || o.has("type") && !o.has("messages")
	return o.kind() == '[' || o.hasAny(histories...) && !isMessage
}

// firstMessage is what a reader of conversations recognises an entry by.
func firstMessage(entry object) object {
	if isRequest(entry) {
		if messages := slices.Concat(entry.elements(), entry.members["messages"].elements()); len(messages) > 0 {
			return messages[0].object()
		}
	}
	return entry
}

// requests finds a file's conversations. Its entries are either a conversation each or the messages of a single one.
// One that is skipped stays in the list without messages, so that the later ones keep their numbers.
func (f *File) requests(entries []node) ([]request, error) {
	if !isRequest(entries[0].object()) {
		return []request{{messages: entries}}, nil
	}
	f.Several = len(entries) > 1
	requests := make([]request, len(entries))
	for i, entry := range entries {
		o := entry.object()
		messages, err := f.messagesOf(o)
		if err == nil {
			requests[i] = request{o, messages}
		} else if err := f.Skip(err); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// answerMembers hold a model's answer in the files that pair one with its request.
var answerMembers = []string{
	"output", "outputs", "response", "completion", "answer", "target", "label", "choices", "candidates", "chosen",
	"rejected", "preferred_output", "instruction", "ideal",
}

var promptMembers = []string{"system", "instructions", "systemInstruction", "system_instruction"}

// messagesOf lists a request's messages, after its system prompt as a message.
func (f *File) messagesOf(o object) ([]node, error) {
	if !isRequest(o) {
		return nil, o.errorf(`found %s, but a conversation has "messages", "input" or "contents"`, o.describe())
	}
	if name := o.firstSet(answerMembers...); name != "" && !f.lenient {
		return nil, o.errorf("%q is no field of a request, and would be lost; "+
			"write each conversation as a list of messages with roles", name)
	}
	messages, err := promptsOf(o)
	if err != nil {
		return nil, err
	}
	list, name := o.node, o.firstSet(histories...)
	if name != "" {
		list = o.members[name]
	}
	if other := o.firstSet(histories[slices.Index(histories, name)+1:]...); other != "" {
		return nil, o.errorf("a conversation has %q or %q, not both", name, other)
	}
	for _, name := range o.without(slices.Concat(histories, promptMembers, []string{"title"})...).names() {
		f.leaveOut(fmt.Sprintf("the field %.40q of requests", name), 1)
	}
	if name == "input" && list.text() != "" {
		return append(messages, list.wrapped(`{"role":"user","content":%s}`)), nil
	}
	elements := list.elements()
	if len(elements) == 0 {
		return nil, list.errorf("the conversation has no list of messages, or an empty one")
	}
	return append(messages, elements...), nil
}

func promptsOf(o object) (messages []node, _ error) {
	for _, name := range promptMembers {
		prompt, forGemini := o.members[name], strings.HasPrefix(name, "system") && name != "system"
		if forGemini && !prompt.isSet() { // Google's SDKs have it among the settings
			prompt = o.object("config").members[name]
		}
		switch parts := prompt.object().members["parts"]; {
		case forGemini && parts.kind() == '[':
			messages = append(messages, parts.wrapped(`{"role":"system","parts":%s}`))
		case forGemini && parts.kind() == '{':
			messages = append(messages, parts.wrapped(`{"role":"system","parts":[%s]}`))
		case forGemini && prompt.kind() == '[':
			messages = append(messages, prompt.wrapped(`{"role":"system","parts":%s}`))
		case forGemini && prompt.text() != "":
			messages = append(messages, prompt.wrapped(`{"role":"system","parts":[{"text":%s}]}`))
		case prompt.text() != "" || len(prompt.elements()) > 0:
			messages = append(messages, prompt.wrapped(`{"role":"system","content":%s}`))
		case prompt.isSet() && prompt.kind() != '"' && prompt.kind() != '[':
			return nil, prompt.errorf("%q must be a string or a list, not %s", name, prompt.describe())
		}
	}
	return messages, nil
}

// wrapped returns some JSON around a value, at the value's place in the file.
func (n node) wrapped(format string) node {
	n.raw = fmt.Appendf(nil, format, n.raw)
	return n
}

// readEach reads the messages of every request.
func (f *File) readEach(requests []request, read func(*Conversation, object) error) error {
	for i, r := range requests {
		c := f.start(i, "", r.text("title"))
		if err := f.each(r.messages, func(o object) error { return read(c, o) }); err != nil {
			return err
		}
		f.finish(c)
	}
	return nil
}
