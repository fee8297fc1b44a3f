package transcript

import (
	"cmp"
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

// Happened is the message's at, which by default is when it was appended.
func (m Message) Happened() time.Time { return cmp.Or(value.TimeOf(m.At), m.Time) }

// ETag changes when the message is redacted.
func (m Message) ETag() string { return m.Entry().ETag() }

// MaxIndex is above every index. Keys have twelve digits.
const MaxIndex = 999_999_999_999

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
	metadata, err := value.Unarmor([]byte(m.Metadata))
	if err != nil {
		return m, entry.Unreadable(err)
	}
	m.Metadata, m.At = v1alpha1.JSONText(metadata), value.Timestamp(value.TimeOf(m.At))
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

// RedactedBy lists the messages that a commit redacted, as it left them.
func RedactedBy(commit v1alpha1.Commit) ([]Message, error) {
	messages := make([]Message, len(commit.Redactions))
	for i, r := range commit.Redactions {
		m, err := Decode(r.Message)
		if err != nil {
			return nil, refusal.New(v1alpha1.ReasonCorrupt, "",
				"redaction %d of the journal's commit %d cannot be read", i, commit.Sequence)
		}
		messages[i] = Message{Index: r.Index, Message: m, Time: r.Time.UTC()}
	}
	return messages, nil
}

// Retractions lists the keys that commits retract, in order and without overlap. No key is ever used again,
// so they apply to the entries of later commits as well as to earlier ones.
func Retractions(commits []v1alpha1.Commit) []journal.Span {
	var spans []journal.Span
	for _, commit := range commits {
		r := commit.Retracted
		if r == nil {
			continue
		}
		// Each reaches to the end of the transcript, so it can only overlap the last ones before it.
		span := journal.Span{From: MessageKey(r.Start), To: MessageKey(r.Start + r.Count)}
		for ; len(spans) > 0 && spans[len(spans)-1].To >= span.From; spans = spans[:len(spans)-1] {
			span.From = min(span.From, spans[len(spans)-1].From)
		}
		spans = append(spans, span)
	}
	return spans
}

// Entries is what a fold of commits changes in the archive's messages and segments, besides their Retractions.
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
		redacted, err := RedactedBy(commit)
		if err != nil {
			return nil, err
		}
		for _, m := range redacted {
			entry := m.Entry()
			entry.Erase = true
			entries = append(entries, entry)
		}
		if commit.StartSegment != nil {
			entries = append(entries, SegmentEntry(commit.StartSegment.At))
		}
	}
	return entries, nil
}
