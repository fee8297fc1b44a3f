// Package transcript holds the rules of a Transcript: messages in plain and providers' formats,
// appends, segments, pairs and tool groups.
package transcript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Roles are those that the API's role fields allow.
var Roles = []v1alpha1.Role{
	v1alpha1.RoleUser, v1alpha1.RoleAssistant, v1alpha1.RoleSystem, v1alpha1.RoleDeveloper, v1alpha1.RoleTool,
}

var formats = []v1alpha1.Format{v1alpha1.FormatOpenAIChat, v1alpha1.FormatOpenAIResponses, v1alpha1.FormatAnthropic}

// Decode checks a message in any form. The result has either role and content, or format and json.
func Decode(m v1alpha1.Message) (v1alpha1.Message, error) {
	if m.JSON == "" && m.Format == "" {
		return m, checkPlain(m)
	}
	if m.Role != "" || m.Content != "" {
		return m, refusal.Invalid("", "give either role and content, or format and json")
	}
	if m.Format != "" {
		return m, checkProvider(m)
	}
	var plain struct {
		Role    v1alpha1.Role `json:"role"`
		Content string        `json:"content"`
	}
	if err := jsonv2.Unmarshal([]byte(m.JSON), &plain, jsonv2.RejectUnknownMembers(true)); err != nil {
		return m, refusal.Invalid("json", "without a format it must hold just a role and content: %s", value.Cause(err))
	}
	m = v1alpha1.Message{Role: plain.Role, Content: plain.Content}
	return m, refusal.Under("json", checkPlain(m))
}

// Encode returns the form in which a decoded message is stored and shown.
func Encode(m v1alpha1.Message) v1alpha1.Message {
	if !value.IsPortable(m.Content) {
		m = v1alpha1.Message{JSON: value.Marshal(m)}
	}
	m.JSON = value.Armor(m.JSON)
	return m
}

// DecodeDeclared is Decode for a message that stays in a manifest, where kubectl could alter it.
func DecodeDeclared(m v1alpha1.Message) (v1alpha1.Message, error) {
	if !value.IsPortable(m.Content) || !value.IsPortable(m.JSON) {
		return m, refusal.Invalid("",
			`holds a control character that kubectl would alter; write the message as json, with a \u escape`)
	}
	return Decode(m)
}

func checkPlain(m v1alpha1.Message) error {
	if !slices.Contains(Roles, m.Role) {
		return refusal.Invalid("role", "must be one of %q", Roles)
	}
	return value.CheckContent("content", m.Content)
}

// CheckProviderFormat refuses a name that is not a provider's format.
func CheckProviderFormat(format v1alpha1.Format) error {
	if !slices.Contains(formats, format) {
		return refusal.Invalid("format", "must be one of %q", formats)
	}
	return nil
}

// checkProvider asks only for what Mnemo must derive, so that a provider's new fields and roles are kept.
func checkProvider(m v1alpha1.Message) error {
	if err := CheckProviderFormat(m.Format); err != nil {
		return err
	}
	if err := value.Check([]byte(m.JSON)); err != nil {
		return refusal.Under("json", err)
	}
	var shape struct {
		Role string `json:"role"`
		Type string `json:"type"`
	}
	err := jsonv2.Unmarshal([]byte(m.JSON), &shape)
	switch {
	case m.Format == v1alpha1.FormatOpenAIResponses && (err != nil || shape.Role == "" && shape.Type == ""):
		return refusal.Invalid("json", "an %s item must be an object with a role or a type", m.Format)
	case m.Format != v1alpha1.FormatOpenAIResponses && (err != nil || shape.Role == ""):
		return refusal.Invalid("json", "an %s message must be an object with a role", m.Format)
	}
	return nil
}

// The starts of the archive keys of messages and segments.
const (
	MessagePrefix = "m/"
	SegmentPrefix = "s/"
)

// Message is a decoded message at its place in a transcript.
type Message struct {
	Index int64 `json:"-"`
	v1alpha1.Message
	// Time is when it was appended.
	Time time.Time `json:"time"`
}

// MessageKey is the archive key of a message. Padding makes keys sort like indexes.
func MessageKey(index int64) string { return fmt.Sprintf("%s%012d", MessagePrefix, index) }

// Entry is the message as the archive holds it.
func (m Message) Entry() journal.Entry {
	m.Time = m.Time.UTC()
	return journal.Entry{Key: MessageKey(m.Index), Value: value.Armor(value.Marshal(m))}
}

// ParseMessage is the inverse of Entry.
func ParseMessage(entry journal.Entry) (Message, error) {
	var m Message
	err := json.Unmarshal([]byte(entry.Value), &m)
	if err == nil {
		m.Index, err = strconv.ParseInt(strings.TrimPrefix(entry.Key, MessagePrefix), 10, 64)
	}
	if err != nil {
		return m, entry.Unreadable(err)
	}
	return m, nil
}

// SegmentEntry is the archive's mark for a segment that starts at an index.
func SegmentEntry(start int64) journal.Entry {
	return journal.Entry{Key: fmt.Sprintf("%s%012d", SegmentPrefix, start), Value: strconv.FormatInt(start, 10)}
}

// ParseSegment is the inverse of SegmentEntry.
func ParseSegment(entry journal.Entry) (int64, error) {
	start, err := strconv.ParseInt(entry.Value, 10, 64)
	if err != nil {
		return 0, entry.Unreadable(err)
	}
	return start, nil
}

// MessagesOf lists the messages that a commit appended.
func MessagesOf(commit v1alpha1.Commit) ([]Message, error) {
	at := commit.Time.UTC().Truncate(time.Second)
	messages := make([]Message, len(commit.Messages))
	for i, stored := range commit.Messages {
		m, err := Decode(stored)
		if err != nil || commit.Start == nil {
			return nil, refusal.New(v1alpha1.ReasonCorrupt, "",
				"message %d of the journal's commit %d cannot be read", i, commit.Sequence)
		}
		messages[i] = Message{Index: *commit.Start + int64(i), Message: m, Time: at}
	}
	return messages, nil
}

// Entries is what a fold of commits adds to the archive's messages and segments.
func Entries(commits []v1alpha1.Commit) ([]journal.Entry, error) {
	var entries []journal.Entry
	for _, commit := range commits {
		messages, err := MessagesOf(commit)
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			entries = append(entries, m.Entry())
		}
		if commit.StartSegment != nil {
			entries = append(entries, SegmentEntry(commit.StartSegment.At))
		}
	}
	return entries, nil
}
