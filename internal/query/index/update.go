package index

import (
	"context"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// outlineBytes is what an Outline takes for each entry, besides a key that the index shares.
// The index does not count the key of an embedding.
const outlineBytes, embeddingKeyBytes = 48, 48

// outlinedIndex is an index with the Outlines of what it holds. They agree after a failure too,
// so a build that ran out of time goes on at the next search.
type outlinedIndex struct {
	index             *search.Index
	texts, embeddings archive.Outline
	// version is the resourceVersion of the head whose content is held in full, if there is one.
	version string
}

func (c contents) options(snapshot *storage.Snapshot) search.Options {
	isTranscript := snapshot.Head.EntityKind() == v1alpha1.KindTranscript
	return search.Options{Conversation: isTranscript, Language: c.language, Embeddings: c.embeddings}
}

// update makes the index hold what the Snapshot holds. After each leaf it tells grown its size, and stops at an error.
func (o *outlinedIndex) update(
	ctx context.Context, snapshot *storage.Snapshot, of contents, grown func(bytes int64) error,
) (err error) {
	version := snapshot.Head.GetResourceVersion()
	if version != "" && version == o.version {
		return nil
	}
	o.version = ""
	if o.index == nil {
		o.index = search.New(of.options(snapshot))
	}
	prefix := search.Prefix(snapshot.Head.EntityKind())
	// The texts come last, so that theirs are the Pages that stay in the cache: hits are read from them.
	if of.embeddings {
		o.embeddings, err = snapshot.Diff(ctx, o.embeddings, vector.Prefix+prefix, func(changes []journal.Entry) error {
			for _, entry := range changes {
				o.index.PutEmbedding(search.KeyOf(strings.TrimPrefix(entry.Key, vector.Prefix)), vector.Parse(entry))
			}
			return grown(o.bytes())
		})
	}
	if err == nil && o.index.Len() == 0 {
		err = snapshot.Prefetch(ctx)
	}
	if err != nil {
		return err
	}
	o.texts, err = snapshot.Diff(ctx, o.texts, prefix, func(changes []journal.Entry) error {
		if err := o.putTexts(changes); err != nil {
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

func (o *outlinedIndex) bytes() int64 {
	return o.index.Bytes() + outlineBytes*o.index.Len() + (outlineBytes+embeddingKeyBytes)*o.index.Embeddings()
}

// putTexts makes all the changes or none.
func (o *outlinedIndex) putTexts(changes []journal.Entry) (err error) {
	texts := make([]search.Text, len(changes))
	for i, entry := range changes {
		if entry.Value == "" {
			continue
		}
		if texts[i], err = search.ParseText(entry); err != nil {
			return err
		}
	}
	for i, entry := range changes {
		if entry.Value == "" {
			o.index.Remove(search.KeyOf(entry.Key))
		} else {
			o.index.Put(texts[i])
		}
	}
	return nil
}
