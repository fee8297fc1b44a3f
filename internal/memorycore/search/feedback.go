package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A question and its answer often share few words, while the answer shares many with the other texts on its subject.
// So the best matches lend the query some of their terms. These reorder the hits, and make none.
const (
	seedCount = 3
	// maxSeedTerms leaves out a text that is about too many things, and spares reading a large one.
	maxSeedTerms = 200
	// The heaviest of the feedbackTerms counts feedbackWeight as much as one of the query's own.
	feedbackTerms  = 30
	feedbackWeight = 0.1
	// A text gains at most a part of the best score. A long seed has all its own terms, which is a sign of substance
	// in a message, but must not put a rambling memory before one that says just what was asked.
	mostForMessage, mostForOther = 0.5, 0.1
)

// seed is one of the best matches.
type seed struct {
	collection int
	key        string
	score      float32
	length     int32
	terms      []string
}

type seeds []seed

// seeds reads the best matches of the first pass.
func (s *search) seeds() (seeds, error) {
	var best seeds
	for i, m := range s.matches {
		first := m.score(s.terms[s.collections[i].Language], s.corpus).plainRanking()
		for _, c := range first.next(nil, seedCount) {
			best = append(best, seed{i, m.key(m.documents[c.at]), c.score, m.lengths[c.at], nil})
		}
	}
	slices.SortStableFunc(best, func(a, b seed) int { return cmp.Compare(b.score, a.score) })
	best = slices.DeleteFunc(best[:min(len(best), seedCount)], func(s seed) bool { return s.length > maxSeedTerms })
	for i, seed := range best {
		c := s.collections[seed.collection]
		content, err := c.Read(seed.key)
		if err != nil {
			return nil, err
		}
		best[i].terms = c.Language.terms(content)
	}
	return best, nil
}

func (s seeds) terms() (terms []string) {
	for _, seed := range s {
		terms = append(terms, seed.terms...)
	}
	return terms
}

// feedback weighs each term that was not asked for by its BM25 in the seeds, and by their scores.
func (s seeds) feedback(asked []string, c corpus) (terms []term) {
	weights := map[string]float32{}
	for _, seed := range s {
		counts := map[string]float32{}
		for _, text := range seed.terms {
			counts[text]++
		}
		for text, count := range counts {
			if _, isAsked := slices.BinarySearch(asked, text); !isAsked {
				weights[text] += seed.score * c.rarity(text) * frequency(count, float32(seed.length), c.meanLength())
			}
		}
	}
	heaviest := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), strings.Compare(a, b))
	})
	for _, text := range heaviest[:min(len(heaviest), feedbackTerms)] {
		terms = append(terms, term{text: text, weight: feedbackWeight * weights[text] / weights[heaviest[0]]})
	}
	return terms
}

// addFeedback adds what the terms of the seeds give, of which the best had some score.
func (s *scores) addFeedback(terms []term, best float32, c corpus) {
	most := mostForOther * best
	if len(s.places) > 0 {
		most = mostForMessage * best
	}
	for number, gain := range s.score(terms, c).words {
		s.words[number] += min(gain, most)
	}
}
