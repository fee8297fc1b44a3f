package search

import (
	"math"
	"slices"
	"time"

	"github.com/tphakala/simd/f32"
)

// scores is what each document of some Matches has earned by itself.
type scores struct {
	Matches
	// meaning is nil in a search by words alone.
	words, meaning []float32
	// found marks the documents that have a term which finds, or are close in meaning.
	found []bool
}

const (
	// fullMatch is the part of a query's weight that a text must match to count as much as the closest in meaning.
	// Otherwise, in a query whose telling words occur nowhere, a word such as "can" would outrank the meaning.
	fullMatch = 0.35
	// A text that is shortText times the mean length has its closeness halved. A vector of a few words, such as
	// "Thanks, Ann!", is close to many queries and answers none.
	shortText = 0.5
	// maxHalvings keeps the score of the oldest hit above zero.
	maxHalvings = 80
)

// fuse puts words and meaning on one scale, on which the best of each in all the collections gets 1.
// Asked is the weight of the query.
func fuse(all []*scores, asked, meanLength float32) {
	bestWords, bestMeaning := fullMatch*asked, float32(0)
	for _, s := range all {
		s.meaning = make([]float32, len(s.words))
		for number, closeness := range s.closeness {
			if closeness > 0 {
				length := float32(max(s.lengths[number], 1))
				s.meaning[number], s.found[number] = closeness*length/(length+shortText*meanLength), true
			}
		}
		bestWords, bestMeaning = max(bestWords, f32.Max(s.words)), max(bestMeaning, f32.Max(s.meaning))
	}
	for _, s := range all {
		for number, words := range s.words {
			if words > 0 {
				s.words[number] /= bestWords
				// A text that was just written must not lose to older ones for want of its vector.
				if s.closeness == nil || s.closeness[number] == unembedded {
					s.words[number] *= 2
				}
			}
			if s.meaning[number] > 0 {
				s.meaning[number] /= bestMeaning
			}
		}
	}
}

// newestOf is the time of the newest text that was found. Age counts from there and not from now, which gives the
// same order, and the same scores for as long as the texts stay the same.
func newestOf(all []*scores) (newest uint32) {
	for _, s := range all {
		for number, found := range s.found {
			if found {
				newest = max(newest, s.documents[number].when)
			}
		}
	}
	return newest
}

// decay halves each score for each halfLife that its text is older than the newest.
func (s *scores) decay(newest uint32, halfLife time.Duration) {
	if halfLife == 0 {
		return
	}
	for number, d := range s.documents {
		if d.when >= newest || s.words[number] == 0 && !s.found[number] {
			continue
		}
		left := float32(math.Exp2(-min(float64(newest-d.when)/halfLife.Seconds(), maxHalvings)))
		s.words[number] *= left
		if s.meaning != nil {
			s.meaning[number] *= left
		}
	}
}

func (s *scores) total(number int) float32 {
	if s.meaning == nil {
		return s.words[number]
	}
	return s.words[number] + s.meaning[number]
}

func (s *scores) ranking() Ranking {
	if len(s.places) > 0 && slices.Contains(s.found, true) {
		return s.conversationRanking()
	}
	return s.plainRanking()
}

// plainRanking goes by each document's own score. It uses up s.
func (s *scores) plainRanking() Ranking {
	for number, found := range s.found {
		if s.words[number] = s.total(number); !found {
			s.words[number] = 0
		}
	}
	return Ranking{matches: s.Matches, scores: s.words, meaning: s.meaning}
}
