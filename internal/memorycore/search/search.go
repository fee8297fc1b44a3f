// Package search ranks texts against a query, by their words and by their meaning.
//
// [Rank] has the steps, each in a file of its own:
//
//  1. The query's words and dates become terms (terms.go, words.go, dates.go), and BM25 scores them (matches.go).
//  2. Other terms of the best few texts join the query, with a small weight (feedback.go).
//  3. If the query has been embedded, each text gets its closeness to that (meaning.go).
//  4. Words and meaning are put on one scale, and age takes its toll (scores.go).
//  5. In a conversation, a message gains from those around it (conversation.go).
//
// [Ranking.Top] then yields the hits. An answer depends only on the texts and embeddings that an [Index] holds,
// never on the order in which they came and went.
package search

import (
	"slices"
	"time"
)

// Query is what is searched for.
type Query struct {
	// Text is plain words, with no operators.
	Text string
	// Meaning is nil for a search by words alone.
	Meaning *Meaning
}

// Collection is some texts at one version, such as those of an entity.
type Collection struct {
	Language Language
	// HalfLife is 0 if age does not count.
	HalfLife time.Duration
	// Match makes a Lookup in an Index of the texts. It is called twice at most.
	Match func(Lookup) (Matches, error)
	// Read returns the Content of a text that matched.
	Read func(key string) (string, error)
}

// term is a part of a query. One that finds makes a hit of a text that has it. Any other only adds to scores.
type term struct {
	text   string
	weight float32
	finds  bool
}

// parse returns the terms of a query. A year is too wide to make hits, unless it is all that is asked for.
func (l Language) parse(query string) (terms []term) {
	texts, years := l.terms(query), []string(nil)
	for _, d := range l.datesIn(query) {
		year, within := d.terms()
		if texts = append(texts, within...); year != "" {
			years = append(years, year)
		}
	}
	for _, text := range distinct(texts) {
		terms = append(terms, term{text, 1, true})
	}
	onlyYears := len(terms) <= len(distinct(years))
	for _, year := range distinct(years) {
		terms = append(terms, term{year, 1, onlyYears})
	}
	return terms
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// search is a Rank in progress.
type search struct {
	collections []Collection
	// terms has the query in the language of each collection.
	terms   map[Language][]term
	matches []Matches
	corpus  corpus
}

// Rank scores the texts of some collections as if they were in one, and returns a Ranking for each.
func Rank(query Query, collections ...Collection) ([]Ranking, error) {
	s := search{collections: collections, terms: map[Language][]term{}, matches: make([]Matches, len(collections))}
	var lookup Lookup
	for _, c := range collections {
		if _, parsed := s.terms[c.Language]; !parsed {
			s.terms[c.Language] = c.Language.parse(query.Text)
			for _, t := range s.terms[c.Language] {
				lookup.terms = append(lookup.terms, t.text)
			}
		}
	}
	if query.Meaning != nil {
		lookup.space = query.Meaning.space()
	}
	if err := s.match(lookup); err != nil {
		return nil, err
	}
	seeds, err := s.seeds()
	if err != nil {
		return nil, err
	}
	// The second pass is for what depends on the first.
	asked := distinct(lookup.terms)
	lookup = Lookup{terms: slices.Concat(asked, seeds.terms())}
	if query.Meaning != nil {
		lookup.probe = newProbe(query.Meaning, s.corpus.vectors)
	}
	if len(seeds) > 0 || lookup.probe != nil {
		if err := s.match(lookup); err != nil {
			return nil, err
		}
	}
	return s.rank(seeds, seeds.feedback(asked, s.corpus), lookup.probe != nil), nil
}

func (s *search) match(lookup Lookup) (err error) {
	lookup.terms = distinct(lookup.terms)
	for i, c := range s.collections {
		s.matches[i] = Matches{} // so that the last pass's memory is free for this one
		if s.matches[i], err = c.Match(lookup); err != nil {
			return err
		}
	}
	s.corpus = corpusOf(s.matches)
	return nil
}

func (s *search) rank(seeds seeds, feedback []term, byMeaning bool) []Ranking {
	all := make([]*scores, len(s.collections))
	var asked float32
	for i, c := range s.collections {
		terms := s.terms[c.Language]
		all[i], asked = s.matches[i].score(terms, s.corpus), max(asked, s.weigh(terms))
		if len(seeds) > 0 {
			all[i].addFeedback(feedback, seeds[0].score, s.corpus)
		}
	}
	if byMeaning {
		fuse(all, asked, s.corpus.meanLength())
	}
	var newest uint32
	if slices.ContainsFunc(s.collections, func(c Collection) bool { return c.HalfLife > 0 }) {
		newest = newestOf(all)
	}
	rankings := make([]Ranking, len(all))
	for i, c := range s.collections {
		all[i].decay(newest, c.HalfLife)
		rankings[i] = all[i].ranking()
	}
	return rankings
}

// weigh is the score that a text of the mean length would get if it had each of some terms once.
func (s *search) weigh(terms []term) (weight float32) {
	for _, t := range terms {
		weight += s.corpus.rarity(t.text)
	}
	return weight
}
