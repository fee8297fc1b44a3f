package capture

import (
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// reader reads an item by the key that a search index has for it.
type reader func(key string) (view.Item, bool, error)

func (read reader) filter(keep view.Keep) search.Filter {
	return func(key string, _ int64) (bool, error) {
		return keep(key, func() (view.Item, error) {
			item, _, err := read(key)
			return item, err
		})
	}
}

func (read reader) items(found []search.Hit, err error) ([]view.Hit, error) {
	if err != nil {
		return nil, err
	}
	hits := make([]view.Hit, len(found))
	for i, hit := range found {
		hits[i].Score = hit.Score
		if hits[i].Item, _, err = read(hit.Key); err != nil {
			return nil, err
		}
	}
	return hits, nil
}

func (e entity) search(query string, limit int, keep view.Keep, read reader) ([]view.Hit, error) {
	return read.items(e.capturer.indexes.Search(e.ctx, e.snapshot, query, limit, read.filter(keep)))
}

// Search reads the whole source, which has no commits that an index could follow.
func (l *listed) Search(query string, limit int, keep view.Keep) ([]view.Hit, error) {
	size, err := l.Len()
	if err != nil {
		return nil, err
	}
	items, err := l.Range(0, size)
	if err != nil {
		return nil, err
	}
	index, byKey := search.New(search.Options{Only: query}), map[string]view.Item{}
	for position, item := range items {
		index.Put(item.Key, int64(position), item.Value.Content)
		byKey[item.Key] = item
	}
	read := reader(func(key string) (view.Item, bool, error) { return byKey[key], true, nil })
	return read.items(index.Rank(query).Top(limit, read.filter(keep)))
}
