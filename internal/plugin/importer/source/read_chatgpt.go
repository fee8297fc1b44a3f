package source

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
)

// chatGPT reads the conversations.json of ChatGPT's export. A conversation is a tree, of which one branch is current.
var chatGPT = reader{
	format: "chatgpt", kind: v1alpha1.KindTranscript, read: readChatGPT,
	recognises: func(o object) bool {
		return o.has("current_node") || o.members["mapping"].kind() == '{' && o.hasAny("title", "create_time")
	},
}

func readChatGPT(f *File, entries []node) error {
	f.Several = len(entries) > 1
	for i, entry := range entries {
		o := entry.object()
		messages, err := f.currentChatGPTBranch(o)
		if err := f.Skip(err); err != nil {
			return err
		}
		chat := chatGPTChat{File: f, c: f.start(i, cmp.Or(o.text("conversation_id"), o.text("id")), o.text("title"))}
		if err := f.each(messages, chat.add); err != nil {
			return err
		}
		f.finish(chat.c)
	}
	return nil
}

// currentChatGPTBranch follows the parents up from current_node. Neither the order of keys nor time gives the branch.
func (f *File) currentChatGPTBranch(conversation object) (messages []node, _ error) {
	if !conversation.hasAny("mapping", "current_node", "title") {
		return nil, conversation.errorf(`found %s, but a conversation has a "mapping"`, conversation.describe())
	}
	said, parents := map[string]node{}, map[string]string{}
	mapping := conversation.object("mapping")
	for _, id := range mapping.without().names() {
		o := mapping.object(id)
		if o.members["message"].isSet() {
			said[id] = o.members["message"]
		}
		parents[id] = cmp.Or(o.text("parent"), parents[id])
		// A node that is null cannot name its parent, but its parent names it.
		for _, child := range o.members["children"].elements() {
			parents[child.text()] = cmp.Or(parents[child.text()], id)
		}
	}
	leaf := conversation.text("current_node")
	if _, found := parents[leaf]; !found && len(said) > 0 {
		leaves := sets.KeySet(parents).Delete(slices.Collect(maps.Values(parents))...)
		if leaf, _ = leaves.PopAny(); len(leaves) > 0 {
			return nil, conversation.errorf(`there are several branches, and "current_node" names none of them`)
		}
	}
	ids, err := branch(leaf, parents)
	if err != nil {
		return nil, conversation.errorf("%w", err)
	}
	for _, id := range ids {
		if message, found := said[id]; found {
			messages = append(messages, message)
		}
	}
	f.leaveOut(otherBranches, len(said)-len(messages))
	return messages, nil
}

// chatGPTChat is a conversation that is being read.
type chatGPTChat struct {
	*File
	c *Conversation
	// open is the id of the last call, until it has its result. The export has no ids, so only their order joins them.
	open string
}

func (chat *chatGPTChat) add(o object) error {
	author, content := o.object("author").text("role"), o.object("content")
	m := neutral.Message{Role: neutral.RoleNamed(author)}
	recipient := cmp.Or(o.text("recipient"), "all")
	isCall := m.Role == v1alpha1.RoleAssistant && recipient != "all"
	isResult := m.Role == v1alpha1.RoleTool && chat.open != ""
	switch kind := content.text("content_type"); {
	case !content.isSet() && !isCall && !isResult:
		chat.leaveOut("empty messages", 1)
		return nil
	case m.Role == "":
		return o.errorf("the role %.40q is not known", author)
	case kind == "thoughts" || kind == "reasoning_recap":
		chat.leaveOut("reasoning", 1)
		return nil
	case strings.HasSuffix(kind, "_editable_context"),
		o.object("metadata").isTrue("is_visually_hidden_from_conversation") && !isResult:
		chat.leaveOut("hidden messages", 1)
		return nil
	}
	parts, err := chat.parts(content)
	if err != nil {
		return err
	}
	id := chat.open
	switch chat.open = ""; {
	case isCall:
		chat.open = madeID(o.text("id"), len(chat.c.Messages))
		m.Parts = []neutral.Part{{Kind: neutral.Call, ID: chat.open, Name: recipient, Text: neutral.JoinedText(parts)}}
	case isResult:
		m.Role, m.Parts = v1alpha1.RoleUser, []neutral.Part{{Kind: neutral.Result, ID: id, Content: parts}}
	case m.Role == v1alpha1.RoleTool: // a tool may speak more than once, or unasked
		media, _ := neutral.Split(parts, neutral.Media)
		chat.leaveOut("attachments that the export only names", len(media))
		m.Parts = []neutral.Part{neutral.Said(neutral.JoinedText(parts))}
	default:
		m.Parts = parts
	}
	return chat.addSaid(chat.c, o, v1alpha1.FormatOpenAIChat, m)
}

// chatGPTTexts names the member with the text, for each type of content that has no parts.
var chatGPTTexts = map[string]string{
	"code": "text", "execution_output": "text", "system_error": "text", "tether_quote": "text", "sonic_webpage": "text",
	"tether_browsing_display": "result", "citable_code_output": "output_str", "computer_output": "text",
}

func (chat *chatGPTChat) parts(content object) (parts []neutral.Part, _ error) {
	kind := content.text("content_type")
	if member, found := chatGPTTexts[kind]; found || !content.isSet() {
		return []neutral.Part{neutral.Said(content.text(member))}, nil
	}
	if kind != "text" && kind != "multimodal_text" {
		return nil, content.errorf("the content type %.40q is not known", kind)
	}
	for _, element := range content.members["parts"].elements() {
		switch part := element.object(); {
		case element.kind() == '"' || element.kind() == 'n':
			parts = append(parts, neutral.Said(element.text()))
		case part.text("content_type") == "audio_transcription":
			parts = append(parts, neutral.Said(part.text("text")))
		case part.text("content_type") == "image_asset_pointer":
			parts = append(parts, image(part.text("asset_pointer")))
		case strings.HasSuffix(part.text("content_type"), "_asset_pointer"):
			chat.leaveOut("attachments that the export only names", 1)
		default:
			return nil, part.errorf("the part type %.40q is not known", part.text("content_type"))
		}
	}
	return parts, nil
}
