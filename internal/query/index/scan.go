package index

import (
	"context"
	"iter"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// scan answers one query by reading the whole entity, and keeps only what matches. Since that can be millions of
// texts, it keeps an item's id in 16 bytes and not in 36, and no key at all for a message, whose position says it.
func scan(ctx context.Context, snapshot *storage.Snapshot, query Query) iter.Seq2[search.Hit, error] {
	return func(yield func(search.Hit, error) bool) {
		_, conversation := layout(snapshot)
		index, read, unpack := search.New(search.Options{Conversation: conversation, Only: query.Text}), scanItems, unpackID
		if conversation {
			read, unpack = scanMessages, func(key string) string { return key }
		}
		err := read(ctx, snapshot, func(t text) error {
			if t.putIn(index); query.Hold == nil {
				return nil
			}
			return query.Hold(index.Bytes())
		})
		if err != nil {
			yield(search.Hit{}, err)
			return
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
}

func scanMessages(ctx context.Context, snapshot *storage.Snapshot, add func(text) error) error {
	for m, err := range snapshot.Messages(ctx, 0, snapshot.State.Count) {
		if err != nil {
			return err
		}
		t := messageText(m)
		t.key = ""
		if err := add(t); err != nil {
			return err
		}
	}
	return nil
}

func scanItems(ctx context.Context, snapshot *storage.Snapshot, add func(text) error) error {
	for item, err := range snapshot.Items(ctx) {
		if err != nil {
			return err
		}
		id, err := uuid.Parse(item.ID)
		if err != nil {
			return item.Entry().Unreadable(err)
		}
		t := itemText(item)
		t.key = string(id[:])
		if err := add(t); err != nil {
			return err
		}
	}
	return nil
}

func unpackID(key string) string { return uuid.UUID([]byte(key)).String() }
