package index

import (
	"context"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// scan makes one Lookup by reading the whole entity, and keeps only what matches. Since that can be millions of
// texts, it keeps an item's id in 16 bytes and not in 36, and no key at all for a message, whose position says it.
func scan(
	ctx context.Context, snapshot *storage.Snapshot, of contents, lookup search.Lookup, hold func(int64) error,
) (search.Matches, error) {
	options := of.options(snapshot)
	options.Only, options.Spell = &lookup, func(key string) string { return uuid.UUID([]byte(key)).String() }
	index := search.New(options)
	for t, err := range snapshot.Texts(ctx, snapshot.AllTexts(), of.embeddings) {
		if err == nil {
			t.Key, err = shorten(t.Key, options.Conversation)
		}
		if err != nil {
			return search.Matches{}, err
		}
		if t.Embedding != nil {
			index.PutEmbedding(t.Key, t.Embedding)
		}
		index.Put(t.Text)
		if err := hold(index.Bytes()); err != nil {
			return search.Matches{}, err
		}
	}
	return index.Match(lookup), nil
}

func shorten(key string, isMessage bool) (string, error) {
	if isMessage {
		return "", nil
	}
	id, err := uuid.Parse(key)
	if err != nil {
		return "", journal.Entry{Key: key}.Unreadable(err)
	}
	return string(id[:]), nil
}
