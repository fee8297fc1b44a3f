package view

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
)

// measuredOversize is how many times its limit a capture is read before its exact size stops being worth the wait.
const measuredOversize = 4

// account adds up a capture's tokens, if it has a budget, and its bytes, if they are limited.
// A copy of it can try what more would cost.
type account struct {
	budget          *v1alpha1.Budget
	tokens          int64
	bytes, maxBytes int
}

// price is what an item costs as one message to a model. A price above limit may be less than the whole.
func (a *account) price(item Item, limit int) int64 {
	switch {
	case a.budget == nil:
		return 0
	case item.Message != nil:
		return int64(tokens.MessageUpTo(item.Message.Message, limit))
	}
	return int64(tokens.PerMessage + tokens.Text(item.Value.Content, limit))
}

// spend takes an item's price from the budget, and reports whether it fitted.
func (a *account) spend(item Item) bool {
	if a.budget == nil {
		return true
	}
	left := a.budget.Tokens - a.tokens
	price := a.price(item, int(min(left, math.MaxInt)))
	if price > left {
		return false
	}
	a.tokens += price
	return true
}

// addMember counts an entry that the budget cannot drop.
func (a *account) addMember(item Item, entry v1alpha1.Entry) error {
	a.tokens += a.price(item, math.MaxInt)
	return a.addBytes(entry)
}

func (a *account) checkMembers() error {
	if a.budget == nil || a.tokens <= a.budget.Tokens {
		return nil
	}
	return refusal.New(v1alpha1.ReasonTooLarge, "spec.budget.tokens",
		"is %d, but the members alone count %d and are never dropped; raise it, or take members out",
		a.budget.Tokens, a.tokens)
}

func (a *account) addBytes(entry v1alpha1.Entry) error {
	if a.maxBytes == 0 {
		return nil
	}
	encoded, err := json.Marshal(entry)
	a.bytes += len(encoded) + len(",")
	return err
}

// overflows reports whether the entries are so far past their limit that no more are read.
func (a *account) overflows() bool { return a.bytes > measuredOversize*a.maxBytes }

func (a *account) checkSize() error {
	if a.bytes <= a.maxBytes {
		return nil
	}
	size := strconv.Itoa(a.bytes)
	if a.overflows() {
		size = "more than " + size
	}
	return refusal.New(v1alpha1.ReasonTooLarge, "", "the entries are %s bytes; the limit is %d. "+
		"Set a budget, narrow the select with last or range, or capture the View from Go", size, a.maxBytes)
}
