package query

import (
	"context"
	"fmt"
	"iter"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query/index"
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
			sources, err := c.matchAll(ctx, heads, search.ParseQuery(across.Search.Query))
			if err == nil {
				found, err = across.Capture(sources, options)
			}
			return err
		})
		return found, err
	})
}

// matchAll looks a query up in each entity. No text can be scored before that, since all share one corpus.
func (c *Capturer) matchAll(
	ctx context.Context, heads []v1alpha1.Head, terms search.Terms,
) ([]view.NamedSource, error) {
	var sources []view.NamedSource
	corpus := new(search.Corpus)
	for _, head := range heads {
		if head.GetDeletionTimestamp() != nil {
			continue
		}
		if err := journal.CheckUsable(head.GetState()); err != nil {
			return nil, err
		}
		e, before := c.entityOf(ctx, head), c.turn.Held()
		hold := func(bytes int64) error { return c.turn.Hold(before + bytes - c.turn.Held()) }
		matches, err := c.indexes.Match(ctx, e.snapshot, terms, hold)
		if err == nil {
			err = hold(matches.Bytes() + 2*int64(journal.Size(head.GetState().Journal)))
		}
		if err == nil {
			err = e.pace()
		}
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", head.EntityKind(), head.GetName(), err)
		}
		corpus.Add(matches.Corpus)
		matched := matchedSource{e.source(), matches, corpus}
		sources = append(sources, view.NamedSource{Name: head.GetName(), Source: matched})
	}
	return sources, nil
}

// matchedSource is a source whose Search is of the query that it was matched with, in all of it.
type matchedSource struct {
	view.Source
	matches index.Matches
	corpus  *search.Corpus
}

func (m matchedSource) Search(query view.Query) iter.Seq2[view.Hit, error] {
	keep := func(id string, _ int64) (bool, error) { return query.Keep(id) }
	return hitsOf(nil, func(holdFunc) iter.Seq2[search.Hit, error] {
		return m.matches.Top(*m.corpus, query.Limit, keep)
	})
}
