package view

import (
	"math"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// A window is what a select without a search chooses from a Transcript. This file gives it its shape.

// longestTurn bounds how many messages are looked through for the user's that starts a turn.
const longestTurn = 20_000

func errLongTurn(last int32, size int) error {
	return refusal.TooLarge("select.last", "is %d, but the newest turn has %d messages; raise it", last, size)
}

// userTurns hands out the groups of a walk as whole turns, each of which starts with something that the user said.
type userTurns struct {
	*walk
	// anyTurn means that one has been found, and measuring that the walk has gone on past last.
	anyTurn, measuring bool
}

func (u *userTurns) next() (group, error) {
	var groups, instructions []group
	for size := 0; size < longestTurn; {
		g, err := u.walk.next()
		if err != nil {
			return g, err
		}
		if g.empty() {
			return u.leftover(groups, instructions)
		}
		groups, size = append(groups, g), size+len(g.ids)
		first, err := u.scope.content(g.ids[0])
		if err != nil {
			return g, err
		}
		if transcript.IsInstruction(first.Role) {
			instructions = append(instructions, g)
		} else if first.Role == v1alpha1.RoleUser && first.Speaks() {
			break
		}
	}
	u.anyTurn = true
	return joinGroups(groups), nil
}

// leftover decides on the groups that come before the first turn. They are left out, unless they are all there is.
func (u *userTurns) leftover(groups, instructions []group) (group, error) {
	last := u.scope.spec.Select.Last
	switch more := len(u.pending) > 0 || u.from < u.to; {
	case u.anyTurn:
		return joinGroups(instructions), nil
	case u.measuring || !more || last == nil || *last == 0:
		return joinGroups(groups), nil
	}
	u.room = longestTurn
	older := userTurns{walk: u.walk, measuring: true}
	rest, err := older.next()
	if err != nil || rest.empty() {
		return joinGroups(groups), err
	}
	return group{}, errLongTurn(*last, len(joinGroups(groups).ids)+len(rest.ids))
}

// joinGroups makes one group of several, which are given newest first.
func joinGroups(groups []group) (joined group) {
	for i, g := range slices.Backward(groups) {
		if i == len(groups)-1 {
			joined.start = g.start
		}
		joined.ids, joined.open, joined.waiting = append(joined.ids, g.ids...), g.open, g.waiting
		joined.unanswered += g.unanswered
		joined.orphaned += g.orphaned
	}
	return joined
}

// content reads a message of the scope.
func (s *Scope) content(id string) (transcript.Content, error) {
	item, err := s.get(id)
	if err != nil {
		return transcript.Content{}, err
	}
	return transcript.Derive(item.Message.Message), nil
}

// leadingInstructions returns the system and developer messages that the transcript starts with, as far as
// the View may show them and has not yet.
func (p *part) leadingInstructions() (g group, _ error) {
	g.start = -1
	size, err := p.scope.source.Len()
	if err != nil {
		return g, err
	}
	for m, err := range p.scope.messages(0, size) {
		if err != nil || !transcript.IsInstruction(transcript.Derive(m.Message).Role) || len(g.ids) == longestTurn {
			return g, err
		}
		id := MessageItem(m).id()
		if (p.scope.whole() || p.scope.keys.Has(id)) && !p.excluded.Has(id) && !p.members.Has(id) {
			g.ids = append(g.ids, id)
		}
	}
	return g, nil
}

// keepSystem takes the leading instructions of each source that asks for them.
// Like members, they are given by no select again.
func (a *assembly) keepSystem() error {
	for i, p := range a.parts {
		if rule := p.scope.spec.Select; rule == nil || !rule.KeepSystem {
			continue
		}
		g, err := p.leadingInstructions()
		if err == nil {
			err = a.require(p, g, "the system messages count")
		}
		if err != nil {
			return refusal.At("spec.sources", i, err)
		}
		p.members.Insert(g.ids...)
		p.tokens = 0 // nor do they count against the source's share
	}
	return nil
}

// takeNewestTurns takes the newest turn of each window before anything that a budget may drop.
// A model that is sent a conversation without its end would answer the wrong question.
func (a *assembly) takeNewestTurns() error {
	for i, p := range a.parts {
		if p.candidates == nil || !p.scope.hasMessages() || p.scope.spec.Select.Search != nil {
			continue
		}
		if err := a.takeNewestTurn(p); err != nil {
			return refusal.At("spec.sources", i, err)
		}
	}
	return nil
}

// takeNewestTurn goes on past messages that say nothing, such as an empty answer.
func (a *assembly) takeNewestTurn(p *part) error {
	for !a.totals.overflows() {
		g, err := p.candidates.next()
		if err != nil || g.empty() {
			p.candidates = nil
			return err
		}
		if err := a.require(p, g, "the newest turn counts"); err != nil {
			return err
		}
		if len(g.ids) > 1 {
			break
		}
		if said, err := p.scope.content(g.ids[0]); err != nil || said.Speaks() {
			return err
		}
	}
	return nil
}

// require takes a group that must fit.
func (a *assembly) require(p *part, g group, whatCounts string) error {
	if fits, err := a.take(p, g); fits || err != nil {
		return err
	}
	size := a.repairTokens(p, g)
	for i, id := range g.ids {
		item, err := a.read(p, g, id)
		if err != nil {
			return err
		}
		if size += price(item, math.MaxInt64); i == 0 {
			size += openerTokens(item, 0)
		}
	}
	return refusal.TooLarge("", "%s %d tokens, and %d of the budget's %d are left for that; "+
		"raise budget.tokens, or clip long entries with budget.maxEntryTokens",
		whatCounts, size, a.spec.Budget.Tokens-a.totals.tokens, a.spec.Budget.Tokens)
}
