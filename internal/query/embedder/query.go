package embedder

import (
	"context"
	"time"

	"github.com/jellydator/ttlcache/v3"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// A Live View asks the same after each write, so the vectors of recent queries are kept.
const rememberedQueries, rememberedFor = 1024, 10 * time.Minute

// askedQuery has the namespace, so that the speed of an answer tells no tenant what another has searched for.
type askedQuery struct {
	namespace string
	text      vector.Digest
	space     vector.Space
}

// QueryTimeout is the longest that Query takes.
func (e *Embedder) QueryTimeout() time.Duration { return e.options.QueryTimeout }

// Query embeds the first part of a query. A blank query has no Meaning. The error is a CallError, or that of ctx.
func (e *Embedder) Query(ctx context.Context, namespace, query string) (*search.Meaning, error) {
	parts := vector.Parts(query)
	if len(parts) == 0 {
		return nil, nil
	}
	asked := askedQuery{namespace, vector.DigestOf(parts[0]), e.Space()}
	meaning := &search.Meaning{Model: asked.space.Model, Floor: float32(e.options.MinSimilarity)}
	if known := e.asked.Get(asked, ttlcache.WithDisableTouchOnHit[askedQuery, vector.Vector]()); known != nil {
		meaning.Vector = known.Value()
		return meaning, nil
	}
	vectors, err := e.queries.Execute(func() ([]vector.Vector, error) {
		return e.call(ctx, request{
			purpose: ForQuery, prefix: e.options.QueryPrefix, inputs: parts[:1], timeout: e.options.QueryTimeout,
		})
	})
	if err != nil {
		return nil, e.explain(err)
	}
	meaning.Vector, asked.space.Dimensions = vectors[0], vectors[0].Dimensions()
	e.asked.Set(asked, meaning.Vector, rememberedFor)
	return meaning, nil
}
