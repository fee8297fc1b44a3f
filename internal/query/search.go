package query

import (
	"iter"
	"math"

	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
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
	return hitsOf(e.capturer.turn, query, between(first, last, query), func(hold holdFunc) (ranked, error) {
		s, err := e.searched(query.HalfLife, hold)
		if err != nil {
			return ranked{}, err
		}
		all, err := e.capturer.rank(e.ctx, e.snapshot.Head.GetNamespace(), query.Text, s)
		if err != nil {
			return ranked{}, err
		}
		return all[0], nil
	})
}

// Search reads the whole source, which has no commits that an index could follow.
func (l *listSource) Search(query view.Query) iter.Seq2[view.Hit, error] {
	return hitsOf(l.turn, query, between(query.From, query.To-1, query), func(hold holdFunc) (ranked, error) {
		match := func(lookup search.Lookup) (search.Matches, error) { return l.scan(lookup, hold) }
		all, err := search.Rank(search.Query{Text: query.Text}, search.Collection{Match: match, Read: l.content})
		if err != nil {
			return ranked{}, err
		}
		return ranked{Ranking: all[0]}, nil
	})
}

func (l *listSource) content(key string) (string, error) {
	item, err := l.Get(key)
	return jsontree.Unescape(item.Value.Content), err
}

func (l *listSource) scan(lookup search.Lookup, hold holdFunc) (search.Matches, error) {
	keys, err := l.keys()
	if err != nil {
		return search.Matches{}, err
	}
	index := search.New(search.Options{Only: &lookup})
	for position, key := range keys {
		content, err := l.content(key)
		if err == nil {
			index.Put(search.Text{Key: key, Position: int64(position), Content: content})
			err = hold(index.Bytes())
		}
		if err != nil {
			return search.Matches{}, err
		}
	}
	return index.Match(lookup), nil
}

func between(first, last int64, query view.Query) search.Filter {
	return func(id string, position int64) (bool, error) {
		if position < first || position > last {
			return false, nil
		}
		return query.Keep(id)
	}
}

// holdFunc is told how many bytes a pass of a search holds in all, each time that grows. Its error ends the search.
type holdFunc = func(bytes int64) error

// holder counts the most that it is told against a turn.
func holder(turn *queue.Turn) holdFunc {
	var held int64
	return func(bytes int64) error {
		more := max(bytes-held, 0)
		held += more
		return turn.Hold(more)
	}
}

// hitsOf runs a search, and counts its memory against the turn until it ends.
func hitsOf(
	turn *queue.Turn, query view.Query, keep search.Filter, rank func(holdFunc) (ranked, error),
) iter.Seq2[view.Hit, error] {
	return func(yield func(view.Hit, error) bool) {
		defer turn.ReleaseTo(turn.Held())
		r, err := rank(holder(turn))
		if err != nil {
			yield(view.Hit{}, err)
			return
		}
		if r.wordsOnly != nil {
			query.Note(*r.wordsOnly)
		}
		for hit, err := range r.Top(query.Limit, keep) {
			if !yield(view.Hit{ID: hit.Key, Score: hit.Score, Words: hit.Words, Meaning: hit.Meaning}, err) {
				return
			}
		}
	}
}
