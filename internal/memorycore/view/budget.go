package view

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// measuredOversize is how far past its size limit a capture may go before reading stops: three times the limit, and
// this many bytes at most. Up to there, the refusal can give the exact size.
const measuredOversize = 3 * MaxEntryBytes

// totals adds up a capture's tokens, if it has a budget, and its bytes, if they are limited.
// To try whether more would fit, add it to a copy.
type totals struct {
	budget          *v1alpha1.Budget
	tokens          int64
	bytes, maxBytes int
}

// asMessage is an item as a model gets it.
func asMessage(item Item) v1alpha1.Message {
	if item.Message != nil {
		return item.Message.Message
	}
	return v1alpha1.Message{Content: item.Value.Content}
}

// price is what an item costs in a request. It may stop counting once it is above limit.
func price(item Item, limit int64) int64 {
	return int64(render.Tokens(asMessage(item), int(min(limit, math.MaxInt))))
}

// MinEntryTokens leaves room for the mark, and a few words around it.
const MinEntryTokens = 16

// clip cuts an item down to a budget's maxEntryTokens, if it has one.
func clip(item Item, budget *v1alpha1.Budget) Item {
	if budget == nil || budget.MaxEntryTokens == 0 {
		return item
	}
	short, clipped := tokens.Clip(asMessage(item), int(budget.MaxEntryTokens))
	if item.Clipped = clipped; item.Message != nil {
		item.Message = &transcript.Message{Index: item.Message.Index, Message: short, Time: item.Message.Time}
	} else if clipped {
		// With the etag, an update could write the clipped text back.
		item.Value.Content, item.ETag = short.Content, nil
	}
	return item
}

// repairTokens is what rendering adds to a group. Open calls get no results if no other source follows them.
func (a *assembly) repairTokens(p *part, g group) int64 {
	later := a.parts[slices.Index(a.parts, p)+1:]
	if !slices.ContainsFunc(later, func(other *part) bool { return other.scope.spec.Select != nil }) {
		g.unanswered -= g.waiting
	}
	return int64(render.RepairTokens(g.unanswered, g.orphaned))
}

// repairTokensOf is what rendering may add to some members.
func repairTokensOf(messages []transcript.Message) (total int64) {
	for _, g := range transcript.Groups(messages) {
		total += int64(render.RepairTokens(len(g.Unanswered), len(g.Orphaned)))
	}
	return total
}

// openerTokens is what rendering adds if an item is the oldest entry. An instruction leaves that as it was before.
func openerTokens(item Item, before int64) int64 {
	if item.Message == nil || transcript.IsInstruction(v1alpha1.Role(item.Describe())) {
		return before
	}
	return int64(render.OpenerTokens(item.Message.Message))
}

// spend takes an item's price from the budget, and reports whether it fitted.
func (t *totals) spend(item Item) bool {
	if t.budget == nil {
		return true
	}
	left := t.budget.Tokens - t.tokens
	cost := price(item, left)
	if cost > left {
		return false
	}
	t.tokens += cost
	return true
}

func (t *totals) checkMembers() error {
	if t.budget == nil || t.tokens <= t.budget.Tokens {
		return nil
	}
	return refusal.TooLarge("spec.budget.tokens",
		"is %d, but the members alone count %d and are never dropped; raise it, or take members out",
		t.budget.Tokens, t.tokens)
}

func (t *totals) addBytes(entry v1alpha1.Entry) error {
	if t.maxBytes == 0 {
		return nil
	}
	encoded, err := json.Marshal(entry)
	t.bytes += len(encoded) + len(",")
	return err
}

// overflows reports whether the entries are so far past their limit that no more are read.
func (t *totals) overflows() bool { return t.bytes > t.maxBytes+min(3*t.maxBytes, measuredOversize) }

func (a *assembly) checkSize() error {
	t := a.totals
	if t.bytes <= t.maxBytes {
		return nil
	}
	size, advice := strconv.Itoa(t.bytes), "Set a budget"
	if t.overflows() {
		size = "more than " + size
	}
	if t.budget != nil {
		advice = fmt.Sprintf("An image or a file counts %d tokens, however large it is. "+
			"Set budget.maxEntryTokens below that to leave those out", tokens.PerMedia)
	}
	if a.fitting > 0 {
		advice += fmt.Sprintf(", lower budget.tokens to %d", a.fitting)
	}
	return refusal.TooLarge("", "the entries are %s bytes; the limit is %d. %s, narrow the select with last or range, "+
		"or capture the View from Go or with kubectl mnemo view", size, t.maxBytes, advice)
}
