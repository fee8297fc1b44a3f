package query

import (
	"iter"
	"math"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query/index"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

func (t transcriptSource) Search(query view.Query) iter.Seq2[view.Hit, error] {
	return t.search(query, query.From, query.To-1)
}

// Search loads the creation order only if the query covers a part of the items. The index knows an item's
// creation sequence and not its position, so the order must translate the ends of that part.
func (m *memoriesSource) Search(query view.Query) iter.Seq2[view.Hit, error] {
	if query.From == 0 && query.To == m.snapshot.State.Count {
		return m.search(query, 0, math.MaxInt64)
	}
	if err := m.loadOrder(); err != nil {
		return failing[view.Hit](err)
	}
	return m.search(query, m.order.createdAt(query.From), m.order.createdAt(query.To-1))
}

// search looks among the texts whose positions in the index are from first to last.
func (e entity) search(query view.Query, first, last int64) iter.Seq2[view.Hit, error] {
	return hitsOf(e.capturer.turn, func(hold holdFunc) iter.Seq2[search.Hit, error] {
		return e.capturer.indexes.Search(e.ctx, e.snapshot, index.Query{
			Text: query.Text, Limit: query.Limit, Keep: between(first, last, query), Hold: hold,
		})
	})
}

// Search reads the whole source, which has no commits that an index could follow.
func (l *listSource) Search(query view.Query) iter.Seq2[view.Hit, error] {
	return hitsOf(l.turn, func(hold holdFunc) iter.Seq2[search.Hit, error] {
		matches, err := l.scan(query.Text, hold)
		if err != nil {
			return failing[search.Hit](err)
		}
		return matches.Rank(query.Text).Top(query.Limit, between(query.From, query.To-1, query))
	})
}

func (l *listSource) scan(query string, hold holdFunc) (*search.Index, error) {
	keys, err := l.keys()
	if err != nil {
		return nil, err
	}
	matches := search.New(search.Options{Only: search.ParseQuery(query)})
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

// holdFunc is told how many bytes a search holds in all, each time that grows. Its error ends the search.
type holdFunc = func(bytes int64) error

// hitsOf runs a search, and counts its memory against the turn until it ends.
func hitsOf(turn *queue.Turn, run func(holdFunc) iter.Seq2[search.Hit, error]) iter.Seq2[view.Hit, error] {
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
