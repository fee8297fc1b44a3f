package storage

import (
	"context"
	"iter"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Text is an item or a message as a search reads it.
type Text struct {
	search.Text
	// Embedding is what is stored beside it, which may be outdated or nil.
	Embedding *vector.Embedding
}

// TextKey is the archive key of the Text with a Key.
func (s *Snapshot) TextKey(key string) string {
	if index, isIndex := view.MessageIndex(key); isIndex && s.Head.EntityKind() == v1alpha1.KindTranscript {
		return transcript.MessageKey(index)
	}
	return memories.ItemPrefix + key
}

// AllTexts is the archive keys of all items or messages.
func (s *Snapshot) AllTexts() journal.Span {
	prefix := search.Prefix(s.Head.EntityKind())
	return journal.Span{From: prefix, To: prefix + afterAll}
}

// Text looks up the item or message with a Key.
func (s *Snapshot) Text(ctx context.Context, key string) (text search.Text, found bool, err error) {
	entry, err := s.entry(ctx, s.TextKey(key))
	if entry.Value == "" {
		return search.Text{}, false, err
	}
	text, err = search.ParseText(entry)
	return text, err == nil, err
}

// IsErasing reports whether the journal has deleted or redacted the text with a Key, which may be back by now.
// The next fold then removes its embedding, even one that is stored after this.
func (s *Snapshot) IsErasing(ctx context.Context, key string) (bool, error) {
	update, found, err := s.recentUpdate(ctx, s.TextKey(key))
	return found && update.Erase, err
}

// Texts yields the items or messages in a span of archive keys, with their embeddings if those are wanted.
func (s *Snapshot) Texts(ctx context.Context, span journal.Span, withEmbeddings bool) iter.Seq2[Text, error] {
	return func(yield func(Text, error) bool) {
		var embeddings journal.Span
		if withEmbeddings {
			embeddings = vector.Spans([]journal.Span{span})[0]
		}
		// Both lists are in the order of the texts' keys, so one pass over each pairs them.
		next, stop := iter.Pull2(scan(ctx, s, s.tree.Scan, embeddings.From, embeddings.To, unparsed))
		defer stop()
		stored, storedErr, more := next()
		pair := func(entry journal.Entry) (t Text, err error) {
			for more && storedErr == nil && stored.Key[len(vector.Prefix):] < entry.Key {
				stored, storedErr, more = next()
			}
			if storedErr != nil {
				return t, storedErr
			}
			if more && stored.Key[len(vector.Prefix):] == entry.Key {
				t.Embedding = vector.Parse(stored)
			}
			t.Text, err = search.ParseText(entry)
			return t, err
		}
		scan(ctx, s, s.tree.Scan, span.From, span.To, pair)(yield)
	}
}

// SaveVectors writes the Pages of an archive that has some more embeddings and lacks those in cut,
// and returns its root. The journal stays as it is.
func (s *Snapshot) SaveVectors(ctx context.Context, entries []journal.Entry, cut []journal.Span) (string, error) {
	var root string
	err := s.store.SavePages(ctx, PlaceOf(s.Head), func(w archive.Writer) (err error) {
		root, err = w.Fold(ctx, archive.Tree{Root: s.tree.Root, Load: s.tree.Load, Cut: cut}, entries)
		return err
	})
	return root, err
}
