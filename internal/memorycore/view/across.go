package view

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Across is a search in many sources at once.
type Across struct {
	Search v1alpha1.SelectSearch
	Where  string
}

// NamedSource is one of the sources of an Across.
type NamedSource struct {
	Name string
	Source
}

// Validate refuses a search that no source could answer.
func (a Across) Validate() error {
	rule := v1alpha1.Select{Search: &a.Search, Where: a.Where}
	return ofArgument(validateSelect(Memories, rule, expression.NewBudget(startingCost, nil)))
}

// ofArgument makes the refusal of a select name just an argument, such as limit, since the caller wrote no select.
func ofArgument(err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		return err
	}
	own := *refused
	own.Field = own.Field[strings.LastIndex(own.Field, ".")+1:]
	return &own
}

// sourceHit is a hit in the source at an index.
type sourceHit struct {
	Hit
	source int
}

// Capture returns the best hits of all the sources, whose scores must compare. Of equal hits, that of the earlier
// source comes first. The basis lists only the sources that have a hit.
func (a Across) Capture(sources []NamedSource, options Options) (v1alpha1.Capture, error) {
	best, notes, err := a.best(sources, options.Done)
	if err != nil {
		return v1alpha1.Capture{}, ofArgument(err)
	}
	found := v1alpha1.Capture{Basis: &v1alpha1.ViewBasis{}, Count: int64(len(best)), WordsOnly: notes}
	size, listed := totals{maxBytes: options.MaxBytes}, map[int]bool{}
	for _, hit := range best {
		source := sources[hit.source]
		item, err := source.Get(hit.ID)
		if err != nil {
			return v1alpha1.Capture{}, err
		}
		entry := encode(source.Name, item)
		hit.mark(&entry)
		if err := size.addBytes(entry); err != nil {
			return v1alpha1.Capture{}, err
		}
		if size.bytes > size.maxBytes {
			return v1alpha1.Capture{}, refusal.TooLarge("limit",
				"the hits are more than %d bytes; ask for at most %d", size.maxBytes, len(found.Entries))
		}
		found.Entries = append(found.Entries, entry)
		if !listed[hit.source] {
			id, version := source.Identity()
			found.Basis.Sources = append(found.Basis.Sources, WholeSource(source.Name, id, version))
			listed[hit.source] = true
		}
	}
	return found, nil
}

// best takes the hits of each source only for as long as they outrank the worst that is kept.
func (a Across) best(
	sources []NamedSource, done <-chan struct{},
) (best []sourceHit, notes []v1alpha1.WordsOnly, _ error) {
	filter, err := newFilter(v1alpha1.Select{Where: a.Where}, expression.NewBudget(startingCost, done))
	if err != nil {
		return nil, nil, err
	}
	limit := int(cmp.Or(a.Search.Limit, defaultHits))
	for i, source := range sources {
		size, err := source.Len()
		if err != nil {
			return nil, nil, err
		}
		keep := func(id string) (bool, error) {
			if filter == nil {
				return true, nil
			}
			item, err := source.Get(id)
			if err != nil {
				return false, err
			}
			return filter.passes(item)
		}
		if size == 0 {
			continue
		}
		query := Query{Text: a.Search.Query, Limit: limit, To: size, Keep: keep, Note: noteIn(&notes, source.Name)}
		for hit, err := range source.Search(query) {
			if err != nil {
				return nil, nil, err
			}
			place := sort.Search(len(best), func(at int) bool { return best[at].Score < hit.Score })
			if place == limit {
				break
			}
			best = slices.Insert(best, place, sourceHit{hit, i})[:min(len(best)+1, limit)]
		}
	}
	return best, notes, nil
}
