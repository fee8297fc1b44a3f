package search

// An answer often has none of the words of the question before it, and a subject lasts for several turns.
// So a message gains parts of the scores of others.
const (
	// reach is how far the nearShares go, and so how far from a text that was found a hit may be.
	reach = 2
	// answerShare is the part of a question that the next message gains.
	answerShare = 0.8
	// A message also gains subjectShare of the best score within subjectReach, which may be its own.
	subjectShare = 0.25
	subjectReach = 8
	// Only sharedMeaning of what a message has by its meaning goes into the shares, since its neighbours are often
	// close by themselves. It keeps the rest.
	sharedMeaning = 0.5
)

// nearShares goes from two messages before to two after.
var nearShares = [2*reach + 1]float32{0.2, 0.2, 1, 0.4, 0.2}

// conversation has what each message has earned by itself. It goes by place.
type conversation struct {
	// own is what a message shares. Meaning is nil in a search by words alone.
	own, meaning []float32
	found, asks  []bool
}

// score is that of a message, with the part of it that meaning gave. Only the messages that are kept count.
func (c *conversation) score(at int, kept func(place int) bool) (score, meaning float32) {
	if !c.isHit(at, kept) {
		return 0, 0
	}
	best := c.bestAround(at, kept)
	score = c.gather(c.own, at, best, kept)
	if c.meaning == nil {
		return score, 0
	}
	return score + c.unshared(at), sharedMeaning*c.gather(c.meaning, at, best, kept) + c.unshared(at)
}

// scores has the score of each message when all are kept.
func (c *conversation) scores() []float32 {
	scores, best := make([]float32, len(c.own)), -1-subjectReach
	for at := range scores {
		if !c.isHit(at, nil) {
			best = -1 - subjectReach
			continue
		}
		// The best around the message before is usually still within reach, and then has only one new rival.
		if rival := at + subjectReach; best < at-subjectReach {
			best = c.bestAround(at, nil)
		} else if rival < len(c.own) && c.own[rival] >= c.own[best] {
			best = rival
		}
		if scores[at] = c.gather(c.own, at, best, nil); c.meaning != nil {
			scores[at] += c.unshared(at)
		}
	}
	return scores
}

// isHit reports whether a message is within reach of one that was found. Here and below, a nil kept keeps all.
func (c *conversation) isHit(at int, kept func(place int) bool) bool {
	for from := max(at-reach, 0); from <= min(at+reach, len(c.own)-1); from++ {
		if c.found[from] && (kept == nil || kept(from)) {
			return true
		}
	}
	return false
}

func (c *conversation) bestAround(at int, kept func(place int) bool) int {
	best := at
	for from := max(at-subjectReach, 0); from <= min(at+subjectReach, len(c.own)-1); from++ {
		if c.own[from] > c.own[best] && (kept == nil || kept(from)) {
			best = from
		}
	}
	return best
}

// gather adds up a message's shares of the values of those near it, and of the best one around it.
func (c *conversation) gather(values []float32, at, best int, kept func(place int) bool) (sum float32) {
	for from := max(at-reach, 0); from <= min(at+reach, len(values)-1); from++ {
		if kept != nil && (values[from] == 0 || !kept(from)) {
			continue
		}
		share := nearShares[from-at+reach]
		if from == at-1 && c.asks[from] {
			share = answerShare
		}
		sum += share * values[from]
	}
	return sum + subjectShare*values[best]
}

// unshared is rounded by itself, so that no processor fuses it with the sum in one caller and not in the other.
func (c *conversation) unshared(at int) float32 {
	return float32((1 - sharedMeaning) * (1 + subjectShare) * c.meaning[at])
}

func (s *scores) conversationRanking() Ranking {
	count := s.corpus.texts
	c := &conversation{own: make([]float32, count), found: make([]bool, count), asks: make([]bool, count)}
	if s.meaning != nil {
		c.meaning = make([]float32, count)
	}
	for number := range s.words {
		if s.total(number) == 0 {
			continue
		}
		d := &s.documents[number]
		at := s.places.placeOf(d.position)
		c.own[at], c.found[at], c.asks[at] = s.words[number], s.found[number], d.asks
		if s.meaning != nil {
			c.own[at], c.meaning[at] = c.own[at]+sharedMeaning*s.meaning[number], s.meaning[number]
		}
	}
	return Ranking{matches: s.Matches, scores: c.scores(), meaning: c.meaning, conversation: c}
}
