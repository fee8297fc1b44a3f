package view

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
)

// measuredOversize is how many times its size limit a capture may reach before reading stops.
// Up to there, the refusal can give the exact size.
const measuredOversize = 4

// totals adds up a capture's tokens, if it has a budget, and its bytes, if they are limited.
// To try whether more would fit, add it to a copy.
type totals struct {
	budget          *v1alpha1.Budget
	tokens          int64
	bytes, maxBytes int
}

// price is what an item costs as one message to a model. It may stop counting once it is above limit.
func price(item Item, limit int64) int64 {
	m := v1alpha1.Message{Content: item.Value.Content}
	if item.Message != nil {
		m = item.Message.Message
	}
	return int64(tokens.MessageUpTo(m, int(min(limit, math.MaxInt))))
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
func (t *totals) overflows() bool { return t.bytes > measuredOversize*t.maxBytes }

func (t *totals) checkSize() error {
	if t.bytes <= t.maxBytes {
		return nil
	}
	size := strconv.Itoa(t.bytes)
	if t.overflows() {
		size = "more than " + size
	}
	return refusal.TooLarge("", "the entries are %s bytes; the limit is %d. "+
		"Set a budget, narrow the select with last or range, or capture the View from Go", size, t.maxBytes)
}
