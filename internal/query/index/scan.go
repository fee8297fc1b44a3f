package index

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// scan answers one query by reading the whole entity, and keeps only what matches. Since that can be millions of
// texts, it keeps an item's id in 16 bytes and not in 36, and no key at all for a message, whose position says it.
func scan(ctx context.Context, snapshot *storage.Snapshot, query Query, yield func(search.Hit, error) bool) {
	prefix, conversation := layout(snapshot)
	index := search.New(search.Options{Conversation: conversation, Only: query.Text})
	for t, err := range storage.Scan(ctx, snapshot, prefix, parsePacked) {
		if err == nil {
			index.Put(t.key, t.position, t.content)
		}
		if err == nil && query.Hold != nil {
			err = query.Hold(index.Bytes())
		}
		if err != nil {
			yield(search.Hit{}, err)
			return
		}
	}
	unpack := func(key string) string {
		if conversation {
			return key
		}
		return uuid.UUID([]byte(key)).String()
	}
	keep := query.Keep
	if keep != nil {
		keep = func(key string, position int64) (bool, error) { return query.Keep(unpack(key), position) }
	}
	for hit, err := range index.Rank(query.Text).Top(query.Limit, keep) {
		if err == nil {
			hit.Key = unpack(hit.Key)
		}
		if !yield(hit, err) {
			return
		}
	}
}

// parsePacked is parse with the short keys that scan keeps.
func parsePacked(entry journal.Entry) (text, error) {
	t, err := parse(entry)
	if err != nil || !strings.HasPrefix(entry.Key, memories.ItemPrefix) {
		return text{"", t.position, t.content}, err
	}
	id, err := uuid.Parse(t.key)
	if err != nil {
		return text{}, entry.Unreadable(err)
	}
	return text{string(id[:]), t.position, t.content}, nil
}
