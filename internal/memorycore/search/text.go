package search

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Text is what is searched of an item, a message or any other value.
type Text struct {
	// Key is an item's id or a message's index, and Position its CreatedSequence or that index again.
	// Of two equal hits, the lower position ranks first.
	Key      string
	Position int64
	Content  string
	// At is when it happened, and Written when it was stored. Both are zero for a value that has no times.
	At, Written time.Time
}

// Prefix starts the archive keys of the entries that are searched in a kind of entity.
func Prefix(kind v1alpha1.EntityKind) string {
	if kind == v1alpha1.KindTranscript {
		return transcript.MessagePrefix
	}
	return memories.ItemPrefix
}

// KeyOf is the Key of the Text with an archive key. For an item it shares that key's bytes.
func KeyOf(archiveKey string) string {
	if index, isMessage := strings.CutPrefix(archiveKey, transcript.MessagePrefix); isMessage {
		return cmp.Or(strings.TrimLeft(index, "0"), "0")
	}
	return strings.TrimPrefix(archiveKey, memories.ItemPrefix)
}

// ParseText reads the archive's entry for an item or a message.
func ParseText(entry journal.Entry) (Text, error) {
	if strings.HasPrefix(entry.Key, transcript.MessagePrefix) {
		m, err := transcript.ParseMessage(entry)
		return Text{
			Key: strconv.FormatInt(m.Index, 10), Position: m.Index, Content: transcript.Derive(m.Message).SearchText(),
			At: m.Happened(), Written: m.Time,
		}, err
	}
	item, err := memories.ParseItem(entry)
	return Text{
		Key: KeyOf(entry.Key), Position: item.CreatedSequence, Content: jsontree.Unescape(item.Value.Content),
		At: item.Happened(), Written: cmp.Or(item.UpdatedAt, item.CreatedAt),
	}, err
}
