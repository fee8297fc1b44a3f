package search

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Hit is a text that matches a query.
type Hit struct {
	Key      string
	Position int64
	// Score is above zero. It compares only with the scores of the same search.
	Score float64
	// Words and Meaning are its two parts, in a search that went by both.
	Words, Meaning float64
}

// Filter says whether a text is searched. One that is not is no hit, and passes nothing to its neighbours.
// It is asked once at most for each text, best first, and only until the answer is certain.
type Filter func(key string, position int64) (bool, error)

// Ranking is the scores of the texts of a Collection. It stays valid while their Index changes.
type Ranking struct {
	matches Matches
	// scores goes by document number, or in a conversation by place.
	scores []float32
	// meaning goes the same way, and is what meaning gave each text itself. It is nil in a search by words alone.
	meaning      []float32
	conversation *conversation
}

// Unembedded counts the texts that a search by meaning could match only by their words.
func (r Ranking) Unembedded() int64 { return r.matches.unembedded }

type candidate struct {
	at             int
	score, meaning float32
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
				if !yield(r.hit(best[0]), nil) {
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
			if c, err = r.filtered(c, keep, verdicts); err != nil {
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

func (r Ranking) hit(c candidate) Hit {
	var d document
	if r.conversation != nil {
		d.position = r.matches.places.positionAt(c.at)
	} else {
		d = r.matches.documents[c.at]
	}
	hit := Hit{Key: r.matches.key(d), Position: d.position, Score: float64(c.score)}
	if r.meaning != nil {
		hit.Words, hit.Meaning = float64(max(c.score-c.meaning, 0)), float64(c.meaning)
	}
	return hit
}

func (r Ranking) compare(a, b candidate) int {
	switch {
	case a.score != b.score:
		return cmp.Compare(b.score, a.score)
	case r.conversation != nil:
		return cmp.Compare(a.at, b.at)
	}
	x, y := &r.matches.documents[a.at], &r.matches.documents[b.at]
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
		c := candidate{at: at, score: score}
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

// filtered gives a candidate its score among the texts that the filter keeps, and the part of it that meaning gave.
func (r Ranking) filtered(c candidate, keep Filter, verdicts []verdict) (_ candidate, err error) {
	isKept := func(at int) bool {
		if keep != nil && verdicts[at] == unasked && err == nil {
			var passes bool
			hit := r.hit(candidate{at: at})
			if passes, err = keep(hit.Key, hit.Position); passes {
				verdicts[at] = kept
			} else {
				verdicts[at] = leftOut
			}
		}
		return keep == nil || verdicts[at] == kept
	}
	switch {
	case !isKept(c.at):
		c.score = 0
	case r.conversation != nil:
		c.score, c.meaning = r.conversation.score(c.at, isKept)
	case r.meaning != nil:
		c.meaning = r.meaning[c.at]
	}
	return c, err
}
