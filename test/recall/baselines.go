package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

// cosine ranks by the model's similarity alone.
type cosine struct {
	texts, queries *embedder.Embedder
	// memories has the vectors of all observations, and evidence the similarity of each to a question that it answers.
	memories []vector.Vector
	evidence []float32
}

func newCosine(o embedder.Options) *cosine {
	unobserved := func(string, time.Duration, bool) {}
	forQueries := o
	forQueries.TextPrefix = o.QueryPrefix
	return &cosine{texts: embedder.New(o, unobserved), queries: embedder.New(forQueries, unobserved)}
}

// embed gives each text one vector.
func (*cosine) embed(ctx context.Context, e *embedder.Embedder, texts []string) ([]vector.Vector, error) {
	outcomes, err := e.Texts(ctx, slices.Collect(slices.Chunk(texts, 1)))
	if failure := embedder.AsCallError(err); failure != nil {
		return nil, fmt.Errorf("%w: %s", err, failure.Detail)
	}
	var vectors []vector.Vector
	for i, outcome := range outcomes {
		if len(outcome.Parts) == 0 {
			return nil, fmt.Errorf("no vector for %q: %w", texts[i], cmp.Or(outcome.Refusal, err))
		}
		vectors = append(vectors, outcome.Parts[0])
	}
	return vectors, err
}

func (c *cosine) search(
	ctx context.Context, kind v1alpha1.EntityKind, passages []corpus.Passage, questions []corpus.Question,
) (found [][]int, _ error) {
	texts, queries := textsOf(passages, questions)
	stored, err := c.embed(ctx, c.texts, texts)
	if err != nil {
		return nil, err
	}
	asked, err := c.embed(ctx, c.queries, queries)
	for i, query := range asked {
		order, similarities := make([]int, len(stored)), make([]float32, len(stored))
		for position, v := range stored {
			order[position], similarities[position] = position, query.Cosine(v)
			if kind == v1alpha1.KindMemories && questions[i].Recall(passages, []int{position}) > 0 {
				c.evidence = append(c.evidence, similarities[position])
			}
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(similarities[b], similarities[a]) })
		found = append(found, order[:min(len(order), hits)])
	}
	if kind == v1alpha1.KindMemories {
		c.memories = append(c.memories, stored...)
	}
	return found, err
}

// strangers are about nothing that two friends would have chatted about.
var strangers = []string{
	"What is the torque for the flange bolts?", "Which subnet is the staging database in?",
	"When does the customs declaration expire?", "How is the boiling point of argon measured?",
	"What was the invoice's VAT number?", "Why did the compiler reject the generic type?",
}

// printSimilarities shows between which values --embedder-min-similarity should lie for this model.
func (c *cosine) printSimilarities(ctx context.Context) error {
	asked, err := c.embed(ctx, c.queries, strangers)
	var unrelated []float32
	for _, query := range asked {
		for _, memory := range c.memories {
			unrelated = append(unrelated, query.Cosine(memory))
		}
	}
	if len(unrelated) == 0 || len(c.evidence) == 0 {
		return err
	}
	slices.Sort(unrelated)
	slices.Sort(c.evidence)
	fmt.Printf("\nFor --embedder-min-similarity: 999 in 1,000 memories are below %.2f for an unrelated question, "+
		"and 9 in 10 that answer a question are above %.2f.\n",
		unrelated[len(unrelated)*999/1000], c.evidence[len(c.evidence)/10])
	return nil
}

//go:embed with_mem0.py
var mem0Script string

// mem0 has that library store and search the same texts, with the same model.
type mem0 struct {
	python string
	model  embedder.Options
}

func (m mem0) search(
	ctx context.Context, _ v1alpha1.EntityKind, passages []corpus.Passage, questions []corpus.Question,
) (found [][]int, _ error) {
	job := struct {
		embedder.Options
		Texts, Queries []string
		Hits           int
	}{Options: m.model, Hits: hits}
	job.Texts, job.Queries = textsOf(passages, questions)
	input, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, m.python, "-c", mem0Script)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(output, &found)
	return found, err
}
