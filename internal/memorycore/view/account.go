package view

import (
	"encoding/json"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
)

// measuredOversize is how many times its limit a capture is read before its exact size stops being worth the wait.
const measuredOversize = 4

// account adds up a capture's tokens, if it has a budget, and its bytes, if they are limited.
type account struct {
	budget          *v1alpha1.Budget
	tokens          int64
	bytes, maxBytes int
}

// price is what an item costs as one message to a model.
func (a *account) price(item Item) int64 {
	switch {
	case a.budget == nil:
		return 0
	case item.Message != nil:
		return int64(tokens.Message(item.Message.Message))
	}
	return int64(tokens.PerMessage + tokens.Text(item.Value.Content))
}

// spend takes a price from the budget, and reports whether it fitted.
func (a *account) spend(price int64) bool {
	if a.budget != nil && a.tokens+price > a.budget.Tokens {
		return false
	}
	a.tokens += price
	return true
}

func (a *account) checkMembers() error {
	if a.spend(0) {
		return nil
	}
	return refusal.New(v1alpha1.ReasonTooLarge, "spec.budget.tokens",
		"is %d, but the members alone count %d and are never dropped; raise it, or take members out", a.budget.Tokens, a.tokens)
}

func (a *account) addBytes(entry v1alpha1.Entry) error {
	if a.maxBytes == 0 {
		return nil
	}
	encoded, err := json.Marshal(entry)
	if a.bytes += len(encoded) + len(","); a.bytes > measuredOversize*a.maxBytes {
		return a.tooLarge("more than ")
	}
	return err
}

func (a *account) checkSize() error {
	if a.bytes > a.maxBytes {
		return a.tooLarge("")
	}
	return nil
}

func (a *account) tooLarge(qualifier string) error {
	return refusal.New(v1alpha1.ReasonTooLarge, "",
		"the entries are %s bytes; the limit is %d. Set a budget, narrow the select with last or range, or capture the View from Go",
		qualifier+strconv.Itoa(a.bytes), a.maxBytes)
}
