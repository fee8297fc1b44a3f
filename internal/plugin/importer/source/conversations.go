package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// start begins the next conversation of a file.
func (f *File) start(number int, id, title string) *Conversation {
	f.Several = f.Several || number > 0
	return &Conversation{Number: number, ID: id, Title: title, Forks: id != ""}
}

// finish adds a conversation to the file, unless it has no messages.
func (f *File) finish(c *Conversation) {
	if len(c.Messages) > 0 {
		f.Conversations = append(f.Conversations, c)
	} else if f.Several {
		f.leaveOut("conversations without messages", 1)
	}
}

// addMessage checks a message that was read at an offset, and adds it to a conversation.
func (f *File) addMessage(c *Conversation, offset int, m v1alpha1.Message) error {
	m, err := transcript.Decode(m)
	if err != nil {
		return f.Errorf(offset, "%w", err)
	}
	if _, err := f.WireBytes(offset, transcript.Encode(m)); err != nil {
		return err
	}
	c.Messages = append(c.Messages, Message{m, MessageDigest(m), offset})
	return nil
}

// MessageDigest stands for what a decoded message says.
// It leaves out the format, since a conversation may show its provider only as it grows.
func MessageDigest(m v1alpha1.Message) string {
	text := m.JSON
	if m.Format == "" {
		text = value.Marshal(transcript.Speech(m))
	}
	canonical, _ := value.Canonical([]byte(text)) // a decoded message is valid JSON
	return value.Digest(string(canonical))
}

// addSaid adds a message of a source that has no provider's format, and the time of the entry that it comes from.
// One that is just text becomes a plain message, and any other is written in the format that suits the source best.
func (f *File) addSaid(c *Conversation, entry object, format v1alpha1.Format, m neutral.Message) error {
	at := value.Timestamp(f.originalTime(entry))
	m.Parts = slices.DeleteFunc(m.Parts, func(p neutral.Part) bool {
		return p.Kind == neutral.Text && strings.TrimSpace(p.Text) == ""
	})
	switch {
	case len(m.Parts) == 0:
		f.leaveOut("empty messages", 1)
		return nil
	case len(m.Parts) == 1 && m.Parts[0].Kind == neutral.Text && m.Stored == nil:
		return f.addMessage(c, entry.offset, v1alpha1.Message{Role: m.Role, Content: m.Parts[0].Text, At: at})
	}
	for _, text := range neutral.Write(format, m) {
		if err := f.addMessage(c, entry.offset, v1alpha1.Message{Format: format, JSON: text, At: at}); err != nil {
			return err
		}
	}
	return nil
}

// madeID is the id of a call that has none. It is the same in every import of the file.
func madeID(place ...any) string { return "call_" + value.Digest(fmt.Sprint(place...))[:24] }

func image(url string) neutral.Part {
	return neutral.Part{Kind: neutral.Media, Type: "image", URL: url}
}

// branch returns the ids from the root of a tree down to a leaf. The root's parent is "".
// A conversation becomes a tree when its user edits a message, or asks for another answer.
func branch(leaf string, parents map[string]string) ([]string, error) {
	var ids []string
	for id := leaf; id != ""; id = parents[id] {
		if ids = append(ids, id); len(ids) > len(parents)+1 {
			return nil, errors.New("the parents of the conversation's messages form a circle")
		}
	}
	slices.Reverse(ids)
	return ids, nil
}

const otherBranches = "messages on abandoned branches"
