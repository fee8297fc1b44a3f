package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Options are what differs between the callers of Assemble.
type Options struct {
	// MaxBytes bounds the encoded entries. If it is 0, neither they nor the reading for them are bounded.
	MaxBytes int
	// Expected, if set, must be the current basis.
	Expected *v1alpha1.ViewBasis
	// HitsOnly is for a list of search results, which unlike a model's context has no use for tool groups.
	HitsOnly bool
	// Done, if set, is closed when nobody waits for the capture any longer.
	Done <-chan struct{}
}

// assembly is a capture that is being made.
type assembly struct {
	spec    v1alpha1.ViewSpec
	options Options
	parts   []*part
	members []v1alpha1.Entry
	totals  totals
	dropped int64
	// fitting is the largest budget that would keep the entries within MaxBytes, or 0 if none would.
	fitting int64
}

// part is one source's part in an assembly.
type part struct {
	scope *Scope
	// members and excluded hold ids.
	members, excluded sets.Set[string]
	// candidates is nil without a select, and once the source has nothing more that fits.
	candidates candidates
	// selected holds the entries that were taken from the candidates, and tokens is what they count.
	selected []placedEntry
	tokens   int64
	// opener is the part of tokens that pays for a message before the oldest entry.
	opener int64
	// said holds the members that are messages, if there is a budget.
	said []transcript.Message
	// wordsOnly is what its search has noted.
	wordsOnly []v1alpha1.WordsOnly
}

// placedEntry is an entry with its position in its source.
type placedEntry struct {
	v1alpha1.Entry
	position int64
}

// Assemble returns the entries of a valid View. The sources are in the order of spec.sources.
func Assemble(v *v1alpha1.View, sources []Source, options Options) (v1alpha1.Capture, error) {
	basis := CurrentBasis(v, sources)
	if options.Expected != nil {
		if err := CheckBasis(*options.Expected, basis); err != nil {
			return v1alpha1.Capture{}, err
		}
	}
	a := assembly{spec: v.Spec, options: options, totals: totals{budget: v.Spec.Budget, maxBytes: options.MaxBytes}}
	shared := &reads{bounded: options.MaxBytes > 0}
	for i, source := range v.Spec.Sources {
		scope := NewScope(source, sources[i])
		scope.reads = shared
		a.parts = append(a.parts, &part{scope: scope, members: sets.New[string](), excluded: sets.New[string]()})
	}
	for _, m := range v.Spec.Exclude {
		p := a.parts[sourceIndex(v.Spec, m.Source)]
		p.excluded.Insert(m.Key, p.scope.source.IDOf(m.Key))
	}
	steps := []func() error{a.addMembers, a.keepSystem, a.startSelects, a.takeNewestTurns, a.takeTurns, a.checkSize}
	for _, step := range steps {
		if err := step(); err != nil {
			return v1alpha1.Capture{}, err
		}
	}
	entries := a.entries()
	captured := v1alpha1.Capture{
		Basis: &basis, Entries: entries, Count: int64(len(entries)), Tokens: a.totals.tokens, Dropped: a.dropped,
	}
	for _, p := range a.parts {
		captured.WordsOnly = append(captured.WordsOnly, p.wordsOnly...)
	}
	return captured, nil
}

// allows reports whether a group may be shown: it must be complete, and none of its items may be excluded.
func (p *part) allows(g group) bool { return !g.partial && !p.excluded.HasAny(g.ids...) }

func (a *assembly) startSelects() (err error) {
	allowance := expression.NewBudget(startingCost, a.options.Done)
	for i, p := range a.parts {
		if p.scope.spec.Select == nil {
			continue
		}
		if p.candidates, err = startSelect(p, allowance, a.options.HitsOnly, a.totals); err != nil {
			return refusal.At("spec.sources", i, err)
		}
	}
	return nil
}

// takeTurns gives each turn to the source that has had the fewest tokens, so that none starves another.
func (a *assembly) takeTurns() error {
	for !a.totals.overflows() {
		if a.totals.bytes <= a.totals.maxBytes {
			a.fitting = a.totals.tokens
		}
		turn := -1
		for i, p := range a.parts {
			if p.candidates != nil && (turn < 0 || p.tokens < a.parts[turn].tokens) {
				turn = i
			}
		}
		if turn < 0 {
			break
		}
		if err := a.takeGroup(a.parts[turn]); err != nil {
			return refusal.At("spec.sources", turn, err)
		}
	}
	return nil
}

// takeGroup keeps a source's next group. If that does not fit, the source ends there, so a conversation has no gap.
func (a *assembly) takeGroup(p *part) error {
	g, err := p.candidates.next()
	if err != nil || g.empty() {
		p.candidates = nil
		return err
	}
	if fits, err := a.take(p, g); fits || err != nil {
		return err
	}
	rest, err := p.candidates.countRest()
	p.candidates = nil
	a.dropped += int64(len(g.ids)) + rest
	return err
}

// take adds a group to a source's entries, and reports whether all of it fitted the budget. If not, nothing changes.
func (a *assembly) take(p *part, g group) (fits bool, _ error) {
	trial, selected, opener := a.totals, p.selected, p.opener
	for i, id := range g.ids {
		// Past the size limit, the rest of a group matters only if the budget may still drop all of it.
		if trial.overflows() && trial.budget == nil {
			break
		}
		item, err := a.read(p, g, id)
		if err != nil {
			return false, err
		}
		if i == 0 && trial.budget != nil {
			opener = openerTokens(item, p.opener)
			trial.tokens += a.repairTokens(p, g) + opener - p.opener
		}
		if !trial.spend(item) {
			return false, nil
		}
		if trial.overflows() {
			continue
		}
		entry := p.place(g, item)
		if err := trial.addBytes(entry.Entry); err != nil {
			return false, err
		}
		selected = append(selected, entry)
	}
	p.tokens += trial.tokens - a.totals.tokens
	a.totals, p.selected, p.opener = trial, selected, opener
	return true, nil
}

// read returns an item of a group as it is shown. A call that is about to be run must keep all its arguments.
func (a *assembly) read(p *part, g group, id string) (Item, error) {
	item, err := p.scope.get(id)
	if err != nil || slices.Contains(g.open, id) && len(transcript.Derive(item.Message.Message).Calls()) > 0 {
		return item, err
	}
	return clip(item, a.spec.Budget), nil
}

// place returns the entry for an item of a group.
func (p *part) place(g group, item Item) placedEntry {
	entry := placedEntry{Entry: encode(p.scope.spec.Name, item), position: g.start}
	if item.Message != nil && p.scope.whole() {
		entry.position = item.Message.Index // the messages of two groups may alternate
	}
	if hit, isHit := g.scores[item.id()]; isHit {
		hit.mark(&entry.Entry)
	}
	return entry
}

// entries lists the members, and then each source's selection: hits best first, and others in the source's order.
func (a *assembly) entries() []v1alpha1.Entry {
	entries := a.members
	for _, p := range a.parts {
		if rule := p.scope.spec.Select; rule != nil && rule.Search == nil {
			slices.SortStableFunc(p.selected, func(x, y placedEntry) int { return cmp.Compare(x.position, y.position) })
		}
		for _, placed := range p.selected {
			entries = append(entries, placed.Entry)
		}
	}
	return entries
}
