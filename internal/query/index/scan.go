package index

import (
	"context"
	"iter"
	"strings"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Matches is what an entity holds about one query.
type Matches struct {
	search.Matches
	// binaryIDs means that the keys are items' ids as scan keeps them.
	binaryIDs bool
}

// Top yields the best hits, scored as a part of a corpus.
func (m Matches) Top(corpus search.Corpus, limit int, keep search.Filter) iter.Seq2[search.Hit, error] {
	if !m.binaryIDs {
		return m.Rank(corpus).Top(limit, keep)
	}
	spell := func(key string) string { return uuid.UUID([]byte(key)).String() }
	keepBinary := func(key string, position int64) (bool, error) {
		if keep == nil {
			return true, nil
		}
		return keep(spell(key), position)
	}
	return func(yield func(search.Hit, error) bool) {
		for hit, err := range m.Rank(corpus).Top(limit, keepBinary) {
			if err == nil {
				hit.Key = spell(hit.Key)
			}
			if !yield(hit, err) {
				return
			}
		}
	}
}

// scan matches one query by reading the whole entity, and keeps only what matches. Since that can be millions of
// texts, it keeps an item's id in 16 bytes and not in 36, and no key at all for a message, whose position says it.
func scan(
	ctx context.Context, snapshot *storage.Snapshot, terms search.Terms, hold func(int64) error,
) (Matches, error) {
	prefix, conversation := layout(snapshot)
	index := search.New(search.Options{Conversation: conversation, Only: terms})
	for t, err := range storage.Scan(ctx, snapshot, prefix, parsePacked) {
		if err == nil {
			index.Put(t.key, t.position, t.content)
		}
		if err == nil && hold != nil {
			err = hold(index.Bytes())
		}
		if err != nil {
			return Matches{}, err
		}
	}
	return Matches{Matches: index.Match(terms), binaryIDs: !conversation}, nil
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
