package view

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Item is one decoded entry of a source.
type Item struct {
	Key string
	// MemoryID is a second name for a memory.
	MemoryID string
	// Created is the source's version at which a memory was created.
	Created int64
	// At is when a memory or a message happened, and ExpiresAt when a memory is deleted.
	At, ExpiresAt time.Time
	// ETag gives a memory's etag, which is worked out only for an item that is shown.
	ETag func() string
	// Summary describes the item in an index.
	Summary string
	// Message is set for a message, and Value for anything else.
	Message *transcript.Message
	Value   value.Value
	// Clipped marks an item that a budget has cut down.
	Clipped bool
}

// id is the same however the item was named: a memory's id, and any other item's key.
func (i Item) id() string { return cmp.Or(i.MemoryID, i.Key) }

// Size is the length of the item's value in bytes.
func (i Item) Size() int {
	if i.Message != nil {
		return len(i.Message.Content) + len(i.Message.JSON) + len(i.Message.Metadata)
	}
	return len(i.Value.Content) + len(i.Value.Metadata)
}

// MemoryItem is a memory as a View sees it.
func MemoryItem(m memories.Item) Item {
	return Item{
		Key: cmp.Or(m.Key, m.ID), MemoryID: m.ID, Created: m.CreatedSequence, Value: m.Value,
		At: m.Happened(), ExpiresAt: m.ExpiresAt, ETag: m.ETag,
	}
}

// MessageItem is a message as a View sees it.
func MessageItem(m transcript.Message) Item {
	return Item{Key: strconv.FormatInt(m.Index, 10), Message: &m, At: m.Happened()}
}

// MessageIndex is the index that a key names. Each index has one spelling, so that keys compare as text.
func MessageIndex(key string) (int64, bool) {
	index, err := strconv.ParseInt(key, 10, 64)
	return index, err == nil && index >= 0 && strconv.FormatInt(index, 10) == key
}

// Describe is the item's summary, which for a message is its role.
func (i Item) Describe() string {
	if i.Message != nil {
		return string(transcript.Derive(i.Message.Message).Role)
	}
	return i.Summary
}

// encode returns the form in which an item of a source is shown.
func encode(source string, item Item) v1alpha1.Entry {
	entry := v1alpha1.Entry{Source: source, Key: item.Key, MemoryID: item.MemoryID, Clipped: item.Clipped}
	entry.At, entry.ExpiresAt = value.Timestamp(item.At), value.Timestamp(item.ExpiresAt)
	if item.ETag != nil {
		entry.ETag = item.ETag()
	}
	if item.Message == nil {
		v := item.Value.Encode()
		entry.Content, entry.Metadata, entry.JSON = v.Content, v.Metadata, v.JSON
		return entry
	}
	m := transcript.Encode(item.Message.Message)
	entry.Content, entry.Format, entry.JSON = m.Content, m.Format, m.JSON
	entry.MetadataJSON, entry.Redacted = m.MetadataJSON, m.Redacted
	if m.Metadata != "" {
		entry.Metadata = v1alpha1.JSON(m.Metadata)
	}
	if role := v1alpha1.Role(item.Describe()); slices.Contains(transcript.Roles, role) {
		entry.Role = role // any other role that a provider's message names stays in its json
	}
	return entry
}

// ItemOf returns the item that an entry shows. It has no ETag, and a message has only the Item's At for its times.
func ItemOf(entry v1alpha1.Entry) (item Item, err error) {
	item = Item{Key: entry.Key, MemoryID: entry.MemoryID}
	item.At, item.ExpiresAt = value.TimeOf(entry.At), value.TimeOf(entry.ExpiresAt)
	if isMessage(entry) {
		m := v1alpha1.Message{Role: entry.Role, Content: entry.Content}
		if entry.JSON != "" {
			m = v1alpha1.Message{Format: entry.Format, JSON: entry.JSON}
		}
		m.Metadata, m.MetadataJSON, m.Redacted = v1alpha1.JSONText(entry.Metadata), entry.MetadataJSON, entry.Redacted
		index, _ := MessageIndex(entry.Key)
		m, err = transcript.Decode(m)
		item.Message = &transcript.Message{Index: index, Message: m}
		return item, err
	}
	// A ConfigMap's value may be blank, which value.Decode refuses.
	item.Value = value.Value{Content: entry.Content, Metadata: json.RawMessage(entry.Metadata)}
	if entry.JSON != "" {
		err = json.Unmarshal([]byte(entry.JSON), &item.Value)
	}
	if err == nil && len(item.Value.Metadata) > 0 {
		item.Value.Metadata, err = value.Canonical(item.Value.Metadata)
	}
	return item, err
}

func isMessage(entry v1alpha1.Entry) bool { return entry.Role != "" || entry.Format != "" }
