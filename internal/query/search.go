package query

import (
	"iter"
	"math"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query/index"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

func (c conversation) Search(query view.Query) iter.Seq2[view.Hit, error] {
	return c.search(query, query.From, query.To-1)
}

// Search needs the order only for a part of the items, since the index has their sequences and not their positions.
func (c *collection) Search(query view.Query) iter.Seq2[view.Hit, error] {
	if query.From == 0 && query.To == c.snapshot.State.Count {
		return c.search(query, 0, math.MaxInt64)
	}
	if err := c.loadOrder(); err != nil {
		return failing[view.Hit](err)
	}
	return c.search(query, c.order.createdAt(query.From), c.order.createdAt(query.To-1))
}

// search looks among the texts whose positions in the index are from first to last.
func (e entity) search(query view.Query, first, last int64) iter.Seq2[view.Hit, error] {
	return hitsOf(e.capturer.turn, func(hold func(int64) error) iter.Seq2[search.Hit, error] {
		return e.capturer.indexes.Search(e.ctx, e.snapshot, index.Query{
			Text: query.Text, Limit: query.Limit, Keep: between(first, last, query), Hold: hold,
		})
	})
}

// Search reads the whole source, which has no commits that an index could follow.
func (l *listed) Search(query view.Query) iter.Seq2[view.Hit, error] {
	return hitsOf(l.turn, func(hold func(int64) error) iter.Seq2[search.Hit, error] {
		matches, err := l.scan(query.Text, hold)
		if err != nil {
			return failing[search.Hit](err)
		}
		return matches.Rank(query.Text).Top(query.Limit, between(query.From, query.To-1, query))
	})
}

func (l *listed) scan(query string, hold func(bytes int64) error) (*search.Index, error) {
	keys, err := l.keys()
	if err != nil {
		return nil, err
	}
	matches := search.New(search.Options{Only: query})
	for position, key := range keys {
		item, err := l.Get(key)
		if err != nil {
			return nil, err
		}
		matches.Put(key, int64(position), item.Value.Content)
		if err := hold(matches.Bytes()); err != nil {
			return nil, err
		}
	}
	return matches, nil
}

func between(first, last int64, query view.Query) search.Filter {
	return func(id string, position int64) (bool, error) {
		if position < first || position > last {
			return false, nil
		}
		return query.Keep(id)
	}
}

// hitsOf runs a search, which tells hold how many bytes it has by now. The turn holds those until the search ends.
func hitsOf(turn *queue.Turn, run func(hold func(bytes int64) error) iter.Seq2[search.Hit, error]) iter.Seq2[view.Hit, error] {
	return func(yield func(view.Hit, error) bool) {
		before := turn.Held()
		defer turn.ReleaseTo(before)
		for hit, err := range run(func(bytes int64) error { return turn.Hold(before + bytes - turn.Held()) }) {
			if !yield(view.Hit{ID: hit.Key, Score: hit.Score}, err) {
				return
			}
		}
	}
}
