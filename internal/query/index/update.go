package index

import (
	"context"
	"strconv"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// outlineBytes is what an Outline takes for each entry, besides a key that the index shares.
const outlineBytes = 48

// outlinedIndex is an index with the Outline of what it holds. The two agree after a failure too,
// so a build that ran out of time goes on at the next search.
type outlinedIndex struct {
	index   *search.Index
	outline archive.Outline
	// version is the resourceVersion of the head whose content is held in full, if there is one.
	version string
}

// update makes the index hold what the Snapshot holds. After each leaf it tells grown its size, and stops at an error.
func (o *outlinedIndex) update(ctx context.Context, snapshot *storage.Snapshot, grown func(bytes int64) error) error {
	version := snapshot.Head.GetResourceVersion()
	if version != "" && version == o.version {
		return nil
	}
	o.version = ""
	prefix, conversation := layout(snapshot)
	if o.index == nil {
		if err := snapshot.Prefetch(ctx); err != nil {
			return err
		}
		o.index = search.New(search.Options{Conversation: conversation})
	}
	var err error
	o.outline, err = snapshot.Diff(ctx, o.outline, prefix, func(changes []journal.Entry) error {
		if err := apply(o.index, changes); err != nil {
			return err
		}
		return grown(o.bytes())
	})
	if err != nil {
		return err
	}
	o.version = version
	o.index.Pack()
	return grown(o.bytes())
}

func (o *outlinedIndex) bytes() int64 { return o.index.Bytes() + outlineBytes*o.index.Len() }

// layout returns the prefix of the entries that are searched, and whether they are the messages of a Transcript.
func layout(snapshot *storage.Snapshot) (prefix string, conversation bool) {
	if snapshot.Head.EntityKind() == v1alpha1.KindTranscript {
		return transcript.MessagePrefix, true
	}
	return memories.ItemPrefix, false
}

// text is what is searched of an item or a message.
type text struct {
	key      string
	position int64
	content  string
}

// apply makes all the changes or none.
func apply(index *search.Index, changes []journal.Entry) error {
	texts := make([]text, len(changes))
	for i, entry := range changes {
		var err error
		if texts[i], err = parse(entry); err != nil {
			return err
		}
	}
	for i, t := range texts {
		if changes[i].Value == "" {
			index.Remove(t.key)
		} else {
			index.Put(t.key, t.position, t.content)
		}
	}
	return nil
}

// parse gives just the key for an entry that was removed.
func parse(entry journal.Entry) (text, error) {
	if entry.Value == "" {
		entry.Value = "{}"
	}
	if id, isItem := strings.CutPrefix(entry.Key, memories.ItemPrefix); isItem {
		item, err := memories.ParseItem(entry)
		// The id is a part of the key that the Outline holds, so the two share its bytes.
		return text{id, item.CreatedSequence, item.Value.Content}, err
	}
	m, err := transcript.ParseMessage(entry)
	return text{strconv.FormatInt(m.Index, 10), m.Index, transcript.Derive(m.Message).Text()}, err
}
