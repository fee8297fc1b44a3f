package memories_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// wantRefusal returns the receipt that the refusal carries, if any.
func wantRefusal(t *testing.T, err error, reason v1alpha1.Reason, field string) *v1alpha1.Receipt {
	t.Helper()
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok || refused.Reason != reason || refused.Field != field {
		t.Fatalf("got %#v, want %s at %q", err, reason, field)
	}
	return refused.Receipt
}

func TestAnUpdateKeepsTheIdKeyAgeAndPlace(t *testing.T) {
	c := newCollection(t)
	c.must(c.write(batch(change("create", "k", "same"), change("create", "", "same"))))
	before := c.items()[0]
	c.fold()
	c.must(c.write(batch(v1alpha1.Change{Action: "update", MemoryID: before.ID, Value: &v1alpha1.Value{Content: "new"}})))
	after := c.items()[0]
	if after.Value.Content != "new" || !after.UpdatedAt.After(after.CreatedAt) || len(c.items()) != 2 {
		t.Errorf("the items are %+v", c.items())
	}
	if after.Value, after.UpdatedAt = before.Value, before.UpdatedAt; !reflect.DeepEqual(after, before) {
		t.Errorf("the item was %+v and is %+v", before, after)
	}
}

func TestAnItemCannotBeChangedTwiceByIdAndByKey(t *testing.T) {
	c := newCollection(t)
	c.must(c.write(batch(change("create", "k", "x"))))
	err := c.write(batch(change("update", "k", "y"), v1alpha1.Change{Action: "delete", MemoryID: c.items()[0].ID}))
	wantRefusal(t, err, v1alpha1.ReasonInvalid, "requests[0].changes[1]")
}

func TestMalformedRequestsAreRefusedByField(t *testing.T) {
	x := &v1alpha1.Value{Content: "x"}
	for field, request := range map[string]v1alpha1.Request{
		".changes[0].action":     batch(v1alpha1.Change{Action: "upsert", Value: x}),
		".changes[0].memoryId":   batch(v1alpha1.Change{Action: "delete", MemoryID: strings.ToUpper(subject.ID)}),
		".changes[0].value":      batch(v1alpha1.Change{Action: "delete", Key: "k", Value: x}),
		".changes[0]":            batch(v1alpha1.Change{Action: "update", Value: x}),
		".changes[0].key":        batch(change("create", "a\nb", "x")),
		".changes[0].reason":     batch(v1alpha1.Change{Action: "create", Value: x, Reason: "\x7f"}),
		".changes[0].ifMatch":    batch(v1alpha1.Change{Action: "create", Value: x, IfMatch: "0123"}),
		".changes[0].ttlSeconds": batch(lasting("k", -1)),
		".changes[0].at":         batch(v1alpha1.Change{Action: "create", Value: x, At: &metav1.Time{}}),
		".changes[1].key":        batch(change("put", "k", "x"), change("put", "", "x")),
		"":                       {Retract: &v1alpha1.Retraction{From: new(int64(0))}},
		".operation.position":    fixed("", batch()),
		".expected.id":           {Expected: &v1alpha1.Expected{Sequence: new(int64(0))}},
		".origin.parent":         {Origin: &v1alpha1.Origin{Parent: "Not/A Name"}},
	} {
		wantRefusal(t, newCollection(t).write(request), v1alpha1.ReasonInvalid, "requests[0]"+field)
	}
}

func TestExpectedNamesTheExactEntity(t *testing.T) {
	c := newCollection(t)
	c.must(c.write(batch(change("create", "", "x")), v1alpha1.Request{Expected: &v1alpha1.Expected{ID: subject.ID}}))
	err := c.write(v1alpha1.Request{Expected: &v1alpha1.Expected{ID: c.items()[0].ID, Sequence: new(int64(1))}})
	wantRefusal(t, err, v1alpha1.ReasonBasisConflict, "requests[0].expected.id")
}

func TestAReceiptListsRealChangesAndHoldsNoText(t *testing.T) {
	c := newCollection(t)
	c.must(c.write(batch(change("create", "k", "same"))))
	request := func(metadata, reason, id string) v1alpha1.Request {
		r := fixed("1", batch(change("update", "k", "same"), change("create", "", "secret")))
		r.Changes[1].Value.Metadata, r.Changes[1].Reason, r.RequestID = []byte(metadata), reason, id
		return r
	}
	c.must(c.write(request(`{"a":1,"b":2}`, "secret", "first")))
	c.fold()
	c.must(c.write(request(`{"b":2,"a":1}`, "secret", "second")))
	if len(c.state.Journal) > 0 {
		t.Errorf("a replay wrote %+v", c.state.Journal)
	}
	got := wantRefusal(t, c.write(request(`{"a":1,"b":2}`, "other", "")), v1alpha1.ReasonOperationConflict, "requests[0].operation")
	want := &v1alpha1.Receipt{ID: subject.ID, StartSequence: 1, Sequence: 2, Changes: []v1alpha1.ReceiptChange{{CommandIndex: 1, MemoryID: c.items()[1].ID}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the receipt is %+v, want %+v", got, want)
	}
	if stored := c.archive[journal.ReceiptKey(*request("", "", "").Operation)].Value; stored == "" || strings.Contains(stored, "secret") {
		t.Errorf("the stored receipt is %s", stored)
	}
}

// Stored receipts and keyed items are found by these, so they can never change.
func TestDigestsAndKeyIdsAreStable(t *testing.T) {
	request := fixed("1", batch(v1alpha1.Change{Action: "create", Key: "k", Reason: "r", Value: &v1alpha1.Value{Content: "<x>", Metadata: []byte(`{"b":null,"a":1}`)}}))
	_, digest, err := journal.Prepare(request, memories.Normalize)
	want := value.Digest(`{"changes":[{"action":"create","key":"k","value":{"json":"{\"content\":\"<x>\",\"metadata\":{\"a\":1,\"b\":null}}"},"reason":"r"}],` +
		`"operation":{"contextId":"run","position":"1"}}`)
	if err != nil || digest != want {
		t.Errorf("the digest is %s, %v; want %s", digest, err, want)
	}
	if got := memories.KeyID("6ba7b810-9dad-11d1-80b4-00c04fd430c8", "python.org"); got != "886313e1-3b8a-5372-9b90-0c9aee199e5d" {
		t.Errorf("a key's id is %s, which is not its UUIDv5", got)
	}
}

func TestTheSequenceNeverOverflows(t *testing.T) {
	c := newCollection(t)
	c.state.Sequence = journal.MaxSequence - 1
	wantRefusal(t, c.write(batch(change("create", "", "x"), change("create", "", "y"))), v1alpha1.ReasonTooLarge, "requests[0]")
	c.must(c.write(batch(change("create", "", "x"))))
}

func TestAFullJournalOrEntityStillTakesDeletesAndReplays(t *testing.T) {
	c := newCollection(t)
	first := fixed("1", batch(change("create", "a", "x"), change("create", "b", "x"), change("create", "big", strings.Repeat("x", 200_000))))
	c.must(c.write(first))
	wantRefusal(t, c.write(batch(change("create", "", "x"))), v1alpha1.ReasonBusy, "")
	c.must(c.write(first, batch(), batch(change("delete", "a", ""))))

	c.fold()
	c.maxBytes = 10
	wantRefusal(t, c.write(batch(change("create", "", "x"))), v1alpha1.ReasonTooLarge, "requests[0]")
	c.must(c.write(first, fixed("2", batch(change("delete", "b", ""))), batch(change("update", "big", "small"))))
}

func TestAContractSwitchNeedsAScanBegunWhileItWasPending(t *testing.T) {
	c := newCollection(t)
	compile := func(rule string) *contract.Contract {
		compiled, err := contract.Compile(v1alpha1.ContentContractSpec{Key: "short", Version: 1, Rules: []v1alpha1.ContractRule{{Rule: rule}}})
		c.must(err)
		return compiled
	}
	ref := v1alpha1.ContractReference{Key: "short", Version: 1}
	strict := v1alpha1.MemoriesSpec{ContentContract: &ref}
	c.contracts[ref] = compile(`size(self.content) < 3`)
	c.must(c.write(batch(change("create", "", "x"))))
	c.must(c.apply(strict))
	scanned := *c.state.PendingContract
	wantRefusal(t, c.write(batch(change("create", "", "long"))), v1alpha1.ReasonContractViolation, "requests[0].changes[0].value")

	c.must(c.apply(v1alpha1.MemoriesSpec{}, batch(change("create", "k", "long"))))
	c.must(c.apply(strict))
	_, err := memories.SwitchContract(c.state, scanned)
	wantRefusal(t, err, v1alpha1.ReasonBasisConflict, "")

	c.state, err = memories.SwitchContract(c.state, *c.state.PendingContract)
	c.must(err)
	wantRefusal(t, c.write(v1alpha1.Request{ContentContract: new(contract.Named(nil))}), v1alpha1.ReasonContractViolation, "requests[0].contentContract")
	c.contracts[ref] = compile(`true`)
	wantRefusal(t, c.write(batch(change("create", "", "x"))), v1alpha1.ReasonContractViolation, "requests[0].changes[0].value")
	c.must(c.write(batch(change("delete", "k", ""))))
}
