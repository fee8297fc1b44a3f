package search

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Hit is a text that matches a query.
type Hit struct {
	Key      string
	Position int64
	// Score is above zero. It compares only with the scores of the same search.
	Score float64
}

// Filter says whether a text is searched. One that is not is no hit, and passes nothing to its neighbours.
// It is asked once at most for each text, best first, and only until the answer is certain.
type Filter func(key string, position int64) (bool, error)

// Ranking is the scores of all texts for one query.
type Ranking struct {
	// scores goes by document number, or in a conversation by place.
	scores    []float32
	documents []document
	// own is set in a conversation: each message's score without its neighbours'.
	own    []float32
	places places
}

type candidate struct {
	at    int
	score float32
}

// verdict is what a Filter has said about a text.
type verdict uint8

const (
	unasked verdict = iota
	kept
	leftOut
)

// maxBatch bounds the candidates that are sorted at a time.
const maxBatch = 1 << 16

// Top yields the best hits, by falling score and then by rising position and key. A nil filter keeps every text.
// It yields each hit as soon as that is certain, so the filter sees little more than the hits that were taken.
func (r Ranking) Top(limit int, keep Filter) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		// best holds, in order, the hits that are not yielded yet because a later candidate may still outrank them.
		var best []candidate
		left := limit
		// yieldAbove yields the hits that rank before c, and reports whether more are wanted.
		yieldAbove := func(c candidate) bool {
			for ; len(best) > 0 && r.compare(best[0], c) < 0; best, left = best[1:], left-1 {
				d := r.document(best[0].at)
				if !yield(Hit{Key: d.key, Position: d.position, Score: float64(best[0].score)}, nil) {
					return false
				}
			}
			return left > 0
		}
		verdicts := make([]verdict, len(r.scores))
		for c := range r.descending(max(limit, 0)) {
			// A filter can only lower a score, so no later candidate can outrank a hit that ranks before c.
			if !yieldAbove(c) {
				return
			}
			var err error
			if c.score, err = r.filtered(c.at, keep, verdicts); err != nil {
				yield(Hit{}, err)
				return
			}
			if c.score > 0 {
				place, _ := slices.BinarySearchFunc(best, c, r.compare)
				best = slices.Insert(best, place, c)[:min(len(best)+1, left)]
			}
		}
		yieldAbove(candidate{score: 0})
	}
}

func (r Ranking) document(at int) document {
	if r.own != nil {
		position := r.places.positionAt(at)
		return document{strconv.FormatInt(position, 10), position}
	}
	return r.documents[at]
}

func (r Ranking) compare(a, b candidate) int {
	switch {
	case a.score != b.score:
		return cmp.Compare(b.score, a.score)
	case r.own != nil:
		return cmp.Compare(a.at, b.at)
	}
	x, y := &r.documents[a.at], &r.documents[b.at]
	if x.position != y.position {
		return cmp.Compare(x.position, y.position)
	}
	return strings.Compare(x.key, y.key)
}

// descending yields the candidates in order. It sorts them a growing batch at a time, since few are usually needed.
func (r Ranking) descending(needed int) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		var last *candidate
		for size := min(needed, len(r.scores)) + 16; ; size = min(16*size, maxBatch) {
			batch := r.next(last, size)
			for _, c := range batch {
				if !yield(c) {
					return
				}
			}
			if len(batch) < size {
				return
			}
			last = &batch[size-1]
		}
	}
}

// next returns the first size candidates that rank after last.
func (r Ranking) next(last *candidate, size int) []candidate {
	var batch []candidate
	var worst candidate
	for at, score := range r.scores {
		if score == 0 || score < worst.score {
			continue
		}
		c := candidate{at, score}
		if last != nil && r.compare(c, *last) <= 0 || r.compare(c, worst) > 0 {
			continue
		}
		if batch = append(batch, c); len(batch) == 2*size {
			slices.SortFunc(batch, r.compare)
			batch, worst = batch[:size], batch[size-1]
		}
	}
	slices.SortFunc(batch, r.compare)
	return batch[:min(len(batch), size)]
}

// filtered is a text's score among those that the filter keeps.
func (r Ranking) filtered(at int, keep Filter, verdicts []verdict) (float32, error) {
	if keep == nil {
		return r.scores[at], nil
	}
	ask := func(at int) (bool, error) {
		if verdicts[at] != unasked {
			return verdicts[at] == kept, nil
		}
		d := r.document(at)
		passes, err := keep(d.key, d.position)
		verdicts[at] = leftOut
		if passes {
			verdicts[at] = kept
		}
		return passes, err
	}
	if passes, err := ask(at); err != nil || !passes {
		return 0, err
	}
	if r.own == nil {
		return r.scores[at], nil
	}
	from := max(at-len(neighbourShares), 0)
	around := slices.Clone(r.own[from:min(at+len(neighbourShares)+1, len(r.own))])
	for i, score := range around {
		if score == 0 {
			continue
		}
		if passes, err := ask(from + i); err != nil {
			return 0, err
		} else if !passes {
			around[i] = 0
		}
	}
	return withNeighbours(around, at-from), nil
}
