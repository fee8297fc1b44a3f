package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
)

// claudeAI reads the conversations.json of Claude.ai's export.
var claudeAI = reader{
	format: "claude-ai", kind: v1alpha1.KindTranscript, read: readClaudeAI,
	recognises: func(o object) bool { return o.has("chat_messages") },
}

func readClaudeAI(f *File, entries []node) error {
	f.Several = len(entries) > 1
	for i, entry := range entries {
		o := entry.object()
		messages, err := f.currentClaudeBranch(o)
		if err := f.Skip(err); err != nil {
			return err
		}
		c := f.start(i, o.text("uuid"), o.text("name"))
		if err := f.each(messages, func(m object) error { return f.addClaudeMessage(c, m) }); err != nil {
			return err
		}
		f.finish(c)
	}
	return nil
}

// currentClaudeBranch returns all messages, unless they name their parents, as in newer exports.
func (f *File) currentClaudeBranch(conversation object) ([]node, error) {
	list := conversation.members["chat_messages"]
	if list.kind() != '[' && list.kind() != 'n' {
		return nil, conversation.errorf(`found %s, but a conversation has a list of "chat_messages"`,
			conversation.describe())
	}
	messages, parents, leaf := list.elements(), map[string]string{}, ""
	for _, m := range conversation.objects("chat_messages") {
		if leaf = m.text("uuid"); leaf == "" || !m.has("parent_message_uuid") {
			return messages, nil
		}
		parents[leaf] = m.text("parent_message_uuid")
	}
	ids, err := branch(cmp.Or(conversation.text("current_leaf_message_uuid"), leaf), parents)
	if err != nil {
		return nil, conversation.errorf("%w", err)
	}
	current, all := sets.New(ids...), len(messages)
	messages = slices.DeleteFunc(messages, func(m node) bool { return !current.Has(m.object().text("uuid")) })
	f.leaveOut(otherBranches, all-len(messages))
	return messages, nil
}

// addClaudeMessage splits a message, which has calls and their results together, into the turns that the API has.
func (f *File) addClaudeMessage(c *Conversation, o object) error {
	role := neutral.RoleNamed(o.text("sender"))
	if role != v1alpha1.RoleUser && role != v1alpha1.RoleAssistant {
		return o.errorf("the sender %.40q is not known", o.text("sender"))
	}
	parts, err := f.claudeParts(o)
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		f.leaveOut("empty messages", 1)
	}
	for len(parts) > 0 {
		m, isResult := neutral.Message{Role: role}, parts[0].Kind == neutral.Result
		if isResult {
			m.Role = v1alpha1.RoleUser
		}
		for len(parts) > 0 && (parts[0].Kind == neutral.Result) == isResult {
			m.Parts, parts = append(m.Parts, parts[0]), parts[1:]
		}
		if err := f.addSaid(c, o, v1alpha1.FormatAnthropic, m); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) claudeParts(o object) (parts []neutral.Part, _ error) {
	say := func(text string) {
		if strings.TrimSpace(text) != "" {
			parts = append(parts, neutral.Said(text))
		}
	}
	for _, attachment := range o.objects("attachments") {
		say(attachment.text("extracted_content"))
	}
	f.leaveOut("files that the export only names", len(o.objects("files")))
	// open holds the ids of the calls without results. The export often has none, so their order must tell.
	var open []string
	spoke := false
	for i, block := range o.objects("content") {
		switch kind := block.text("type"); kind {
		case "text", "voice_note":
			say(block.text("text"))
			spoke = spoke || strings.TrimSpace(block.text("text")) != ""
		case "tool_use":
			open = append(open, cmp.Or(block.text("id"), madeID(o.text("uuid"), i)))
			call := neutral.Part{Kind: neutral.Call, ID: open[len(open)-1], Name: block.text("name")}
			call.Text = block.members["input"].compact()
			parts = append(parts, call)
		case "tool_result":
			result := neutral.Part{Kind: neutral.Result, ID: madeID(o.text("uuid"), i)}
			if len(open) > 0 {
				at := max(slices.Index(open, block.text("tool_use_id")), 0)
				result.ID = open[at]
				open = slices.Delete(open, at, at+1)
			}
			result.Content, result.Failed = claudeResult(block), block.isTrue("is_error")
			parts = append(parts, result)
		case "thinking":
			f.leaveOut("reasoning", 1)
		case "token_budget", "flag":
			f.leaveOut(fmt.Sprintf("blocks of the type %q", kind), 1)
		default:
			return nil, block.errorf("the block type %.40q is not known", kind)
		}
	}
	if !spoke { // "text" repeats the text blocks, if there are any
		say(o.text("text"))
	}
	return parts, nil
}

// claudeResult keeps a block that is not text, such as a page that a search found, as its JSON.
func claudeResult(result object) (content []neutral.Part) {
	if text := result.text("content"); text != "" {
		return []neutral.Part{neutral.Said(text)}
	}
	for _, block := range result.objects("content") {
		if block.text("type") != "text" {
			content = append(content, neutral.Said(block.compact()))
		} else if text := block.text("text"); strings.TrimSpace(text) != "" {
			content = append(content, neutral.Said(text))
		}
	}
	return content
}
