package query

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// A HeadLister returns current heads of one kind, in the order of their names. It tells hold of the memory that
// it takes for them.
type HeadLister func(ctx context.Context, hold func(bytes int64) error) ([]v1alpha1.Head, error)

// SearchAcross searches many entities of a namespace as if their texts were in one, so that the scores compare.
func (c *Capturer) SearchAcross(
	ctx context.Context, namespace string, list HeadLister, across view.Across, options view.Options,
) (v1alpha1.Capture, error) {
	if err := across.Validate(); err != nil {
		return v1alpha1.Capture{}, err
	}
	options.Done = ctx.Done()
	return c.inTurn(ctx, namespace, func(c *Capturer) (found v1alpha1.Capture, err error) {
		err = reread(func() error {
			defer c.turn.ReleaseTo(0)
			heads, err := list(ctx, c.turn.Hold)
			if err != nil {
				return err
			}
			sources, err := c.rankAll(ctx, namespace, heads, across.Search)
			if err == nil {
				found, err = across.Capture(sources, options)
			}
			return err
		})
		return found, err
	})
}

// rankAll scores the texts of all the entities at once, since they share one corpus.
func (c *Capturer) rankAll(
	ctx context.Context, namespace string, heads []v1alpha1.Head, rule v1alpha1.SelectSearch,
) ([]view.NamedSource, error) {
	var sources []view.NamedSource
	var entities []searched
	for _, head := range heads {
		if head.GetDeletionTimestamp() != nil {
			continue
		}
		if err := journal.CheckUsable(head.GetState()); err != nil {
			return nil, err
		}
		e := c.entityOf(ctx, head)
		s, err := e.searchedAmongMany(rule.HalfLife)
		if err != nil {
			return nil, err
		}
		sources = append(sources, view.NamedSource{Name: head.GetName(), Source: e.source()})
		entities = append(entities, s)
	}
	all, err := c.rank(ctx, namespace, rule.Query, entities...)
	for i, r := range all {
		sources[i].Source = rankedSource{sources[i].Source, r}
	}
	return sources, err
}

// searchedAmongMany counts the entity's matches against the turn, since the others may push its index out of the cache.
func (e entity) searchedAmongMany(halfLife string) (searched, error) {
	head, hold := e.snapshot.Head, holder(e.capturer.turn)
	s, err := e.searched(halfLife, hold)
	match := s.Match
	s.Match = func(lookup search.Lookup) (search.Matches, error) {
		matches, err := match(lookup)
		if err == nil {
			err = cmp.Or(hold(matches.Bytes()+2*int64(journal.Size(head.GetState().Journal))), e.pace())
		}
		if err != nil {
			return matches, fmt.Errorf("%s %q: %w", head.EntityKind(), head.GetName(), err)
		}
		return matches, nil
	}
	return s, err
}

// rankedSource is a source whose Search is of the query that it was ranked for, in all of it.
type rankedSource struct {
	view.Source
	ranked ranked
}

func (s rankedSource) Search(query view.Query) iter.Seq2[view.Hit, error] {
	keep := func(id string, _ int64) (bool, error) { return query.Keep(id) }
	return hitsOf(nil, query, keep, func(holdFunc) (ranked, error) { return s.ranked, nil })
}
