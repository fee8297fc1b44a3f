package embedder

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

const (
	// textTimeout is ample for a batch on a small server with no GPU. A slower one is sent smaller batches.
	textTimeout = 30 * time.Second
	// throttlePatience is how long a call is repeated after a 429, so that a text of many parts can get through.
	throttlePatience = 3 * time.Second
	// smallestPart is the length below which a refusal cannot be for the length.
	smallestPart = 96
	// canary is an input that no working server refuses.
	canary = "hello"
)

// Outcome is what became of a text. It is zero if a failure came first.
type Outcome struct {
	// Parts has a vector for each part of the text, or for each piece of a part that was too long for the server.
	Parts []vector.Vector
	// Refusal is set if the server works, and does not take the text.
	Refusal error
}

// Texts embeds texts that vector.Parts has cut up. What it has done before an error is in the Outcomes too,
// and all the vectors in those have one length.
func (e *Embedder) Texts(ctx context.Context, texts [][]string) ([]Outcome, error) {
	outcomes, err := e.texts.Execute(func() ([]Outcome, error) {
		j := job{Embedder: e, outcomes: make([]Outcome, len(texts)), left: make([]int, len(texts))}
		var pieces []piece
		for text, parts := range texts {
			pieces = append(pieces, j.piecesOf(text, parts)...)
		}
		err := j.embedAll(ctx, pieces, batchSize)
		return j.finished(), err
	})
	return outcomes, e.explain(err)
}

// job is one call of Texts.
type job struct {
	*Embedder
	outcomes []Outcome
	// left counts, for each text, the pieces that have no vector yet.
	left []int
	// dimensions is that of the last answer.
	dimensions int
}

// piece is one input, which is a part of the text at an index.
type piece struct {
	text    int
	content string
}

func (j *job) piecesOf(text int, contents []string) (pieces []piece) {
	for _, content := range contents {
		pieces = append(pieces, piece{text, content})
	}
	j.left[text] += len(pieces)
	return pieces
}

func (j *job) embedAll(ctx context.Context, pieces []piece, size int) error {
	for batch := range slices.Chunk(pieces, size) {
		batch = slices.DeleteFunc(slices.Clone(batch), func(p piece) bool { return j.outcomes[p.text].Refusal != nil })
		if len(batch) == 0 {
			continue
		}
		if err := j.embed(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// embed gets the vectors of a batch. Servers do not agree on how to refuse an input, and one may even crash on it.
// So after any failure the canary tells whether the server works. If so, halving the batch finds the input at fault,
// and halving that shows whether it was only too long.
func (j *job) embed(ctx context.Context, batch []piece) error {
	var inputs []string
	for _, p := range batch {
		inputs = append(inputs, p.content)
	}
	vectors, err := j.callPatiently(ctx, request{inputs: inputs})
	if err == nil {
		for i, p := range batch {
			j.outcomes[p.text].Parts = append(j.outcomes[p.text].Parts, vectors[i])
			j.left[p.text]--
		}
		j.dimensions = vectors[0].Dimensions()
		return nil
	}
	if AsCallError(err) == nil || isThrottled(err) {
		return err
	}
	if _, err := j.callPatiently(ctx, request{inputs: []string{canary}, quotable: true}); err != nil {
		return err
	}
	switch only := batch[0]; {
	case len(batch) > 1:
		return j.embedAll(ctx, batch, (len(batch)+1)/2)
	case len(only.content) > smallestPart:
		j.left[only.text]--
		return j.embedAll(ctx, j.piecesOf(only.text, vector.Split(only.content, len(only.content)*2/3)), 1)
	default:
		j.outcomes[only.text] = Outcome{Refusal: err}
		return nil
	}
}

func isThrottled(err error) bool {
	failure := AsCallError(err)
	return failure != nil && failure.status == http.StatusTooManyRequests
}

func (j *job) callPatiently(ctx context.Context, r request) ([]vector.Vector, error) {
	r.purpose, r.prefix, r.timeout = ForTexts, j.options.TextPrefix, textTimeout
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 100 * time.Millisecond
	vectors, err := backoff.Retry(ctx, func() ([]vector.Vector, error) {
		switch vectors, err := j.call(ctx, r); {
		case !isThrottled(err):
			return vectors, backoff.Permanent(err)
		case AsCallError(err).Pause > 0:
			return nil, errors.Join(err, &backoff.RetryAfterError{Duration: AsCallError(err).Pause})
		default:
			return nil, err
		}
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(throttlePatience))
	if failure := AsCallError(err); failure != nil {
		return nil, failure
	}
	return vectors, err
}

// finished drops the vectors of the texts that were cut short, and of those from before a change of dimensions.
func (j *job) finished() []Outcome {
	isOutdated := func(v vector.Vector) bool { return v.Dimensions() != j.dimensions }
	for text, outcome := range j.outcomes {
		if j.left[text] > 0 || slices.ContainsFunc(outcome.Parts, isOutdated) {
			j.outcomes[text].Parts = nil
		}
	}
	return j.outcomes
}
