package transcript

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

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

// Appended lists the messages that a commit appended.
func Appended(commit v1alpha1.Commit) ([]Message, error) {
	messages := make([]Message, len(commit.Messages))
	for i, stored := range commit.Messages {
		m, err := Decode(stored)
		if err != nil || commit.Start == nil {
			return nil, refusal.New(v1alpha1.ReasonCorrupt, "", "message %d of the journal's commit %d cannot be read", i, commit.Sequence)
		}
		messages[i] = Message{Index: *commit.Start + int64(i), Message: m, Time: commit.Time.UTC().Truncate(time.Second)}
	}
	return messages, nil
}

// Entries is what a fold of commits adds to the archive's messages and segments.
func Entries(commits []v1alpha1.Commit) ([]journal.Entry, error) {
	var entries []journal.Entry
	for _, commit := range commits {
		messages, err := Appended(commit)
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
