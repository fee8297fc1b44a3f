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

// shares is the parts of own scores that make up a message's score.
type shares [len(nearShares) + 1]struct {
	from int
	part float32
}

func (s *shares) of(own []float32) (score float32) {
	for _, share := range s {
		score += share.part * own[share.from]
	}
	return score
}

// score is that of a message, with the part of it that meaning gave.
// Only the messages that are kept count, or all if that is nil.
func (c *conversation) score(at int, kept func(place int) bool) (score, meaning float32) {
	s, isHit := c.sharesOf(at, kept)
	switch {
	case !isHit:
		return 0, 0
	case c.meaning == nil:
		return s.of(c.own), 0
	}
	unshared := (1 - sharedMeaning) * (1 + subjectShare) * c.meaning[at]
	return s.of(c.own) + unshared, sharedMeaning*s.of(c.meaning) + unshared
}

func (c *conversation) sharesOf(at int, kept func(place int) bool) (s shares, isHit bool) {
	for from := max(at-reach, 0); from <= min(at+reach, len(c.own)-1); from++ {
		if c.own[from] == 0 || kept != nil && !kept(from) {
			continue
		}
		share := &s[from-at+reach]
		if share.from, share.part = from, nearShares[from-at+reach]; from == at-1 && c.asks[from] {
			share.part = answerShare
		}
		isHit = isHit || c.found[from]
	}
	if !isHit {
		return s, false
	}
	best := at
	for from := max(at-subjectReach, 0); from <= min(at+subjectReach, len(c.own)-1); from++ {
		if c.own[from] > c.own[best] && (kept == nil || kept(from)) {
			best = from
		}
	}
	s[len(nearShares)].from, s[len(nearShares)].part = best, subjectShare
	return s, true
}

func (s scores) conversationRanking() Ranking {
	count := s.corpus.texts
	c := &conversation{own: make([]float32, count), found: make([]bool, count), asks: make([]bool, count)}
	if s.meaning != nil {
		c.meaning = make([]float32, count)
	}
	for number, d := range s.documents {
		if s.total(number) == 0 {
			continue
		}
		at := s.places.placeOf(d.position)
		c.own[at], c.found[at], c.asks[at] = s.words[number], s.found[number], d.asks
		if s.meaning != nil {
			c.own[at], c.meaning[at] = c.own[at]+sharedMeaning*s.meaning[number], s.meaning[number]
		}
	}
	r := Ranking{matches: s.Matches, scores: make([]float32, count), meaning: c.meaning, conversation: c}
	for at := range r.scores {
		r.scores[at], _ = c.score(at, nil)
	}
	return r
}
