package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
)

// ErrSemantic is the answer of DecliningSemantic.
var ErrSemantic = errors.New("a search by meaning needs the manager's embedder")

var errWaitedEnough = errors.New("the embedder has taken too long over the other searches of this capture")

// DecliningSemantic returns a Capturer that shares c's caches. It fails with ErrSemantic where c, which has no
// embedder, would search an entity with spec.search.semantic by its words alone.
func (c *Capturer) DecliningSemantic() *Capturer {
	declining := *c
	declining.declinesSemantic = true
	return &declining
}

// searched is an entity that is about to be ranked.
type searched struct {
	search.Collection
	semantic bool
}

// searched gives the entity a half-life, unless that is empty.
func (e entity) searched(halfLife string, hold holdFunc) (searched, error) {
	settings, err := search.ParseSettings(e.snapshot.Head.GetSettings())
	if err == nil && halfLife != "" {
		settings.HalfLife, err = search.ParseHalfLife(halfLife)
	}
	semantic := settings.Semantic
	settings.Semantic = semantic && e.capturer.embedder != nil // Otherwise its index has no use for vectors.
	return searched{e.capturer.indexes.Collection(e.ctx, e.snapshot, settings, hold), semantic}, err
}

// ranked is the scores of an entity.
type ranked struct {
	search.Ranking
	// wordsOnly is set if meaning should have counted and did not. It has no Source yet.
	wordsOnly *v1alpha1.WordsOnly
}

// rank scores entities of a namespace as one. The query leaves the manager only if one of them has opted in.
func (c *Capturer) rank(ctx context.Context, namespace, text string, entities ...searched) ([]ranked, error) {
	query := search.Query{Text: text}
	var failure *v1alpha1.WordsOnly
	if slices.ContainsFunc(entities, func(s searched) bool { return s.semantic }) {
		var err error
		if query.Meaning, failure, err = c.embed(ctx, namespace, text); err != nil {
			return nil, err
		}
	}
	collections := make([]search.Collection, len(entities))
	for i, e := range entities {
		collections[i] = e.Collection
	}
	rankings, err := search.Rank(query, collections...)
	all := make([]ranked, len(rankings))
	for i, ranking := range rankings {
		all[i].Ranking = ranking
		if count := ranking.Unembedded(); count > 0 {
			message := fmt.Sprintf("texts that have no vector yet were searched by their words alone (%d)", count)
			all[i].wordsOnly = &v1alpha1.WordsOnly{Reason: v1alpha1.ReasonBacklog, Count: count, Message: message}
		} else if entities[i].semantic {
			all[i].wordsOnly = failure
		}
	}
	return all, err
}

// embed returns the meaning of a query, or else why the search must do without.
func (c *Capturer) embed(ctx context.Context, namespace, text string) (*search.Meaning, *v1alpha1.WordsOnly, error) {
	const only = "searched by words alone, since "
	switch {
	case c.declinesSemantic:
		return nil, nil, ErrSemantic
	case c.embedder == nil:
		message := only + "only a manager with an --embedder-url can search by meaning"
		return nil, &v1alpha1.WordsOnly{Reason: v1alpha1.ReasonNoEmbedder, Message: message}, nil
	}
	var meaning *search.Meaning
	err := errWaitedEnough
	if started := time.Now(); c.waited < c.embedder.QueryTimeout() {
		meaning, err = c.embedder.Query(ctx, namespace, text)
		c.waited += time.Since(started)
		c.turn.Waited(time.Since(started))
		if embedder.AsCallError(err) == nil {
			return meaning, nil, err
		}
	}
	return nil, &v1alpha1.WordsOnly{Reason: v1alpha1.ReasonEmbedderUnavailable, Message: only + err.Error()}, nil
}
