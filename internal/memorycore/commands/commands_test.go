package commands

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func remember(v v1alpha1.Value) *v1alpha1.MemoryApply {
	return &v1alpha1.MemoryApply{
		ObjectMeta: metav1.ObjectMeta{Name: "one"},
		Spec:       v1alpha1.MemoryApplySpec{Memories: "alice", Changes: []v1alpha1.Change{{Action: v1alpha1.ActionCreate, Value: &v}}},
	}
}

func admitted(t *testing.T, content string) *v1alpha1.MemoryApply {
	t.Helper()
	c := remember(v1alpha1.Value{Content: content})
	var err error
	if c.Admission, err = Admit(c, "ann", "unique"); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestMalformedCommandsAreRefusedWithTheirField(t *testing.T) {
	metadata := func(text string) func(*v1alpha1.MemoryApply) {
		return func(c *v1alpha1.MemoryApply) { c.Spec.Changes[0].Value.Metadata = v1alpha1.JSON(text) }
	}
	for name, test := range map[string]struct {
		change func(*v1alpha1.MemoryApply)
		field  string
	}{
		"no target":            {func(c *v1alpha1.MemoryApply) { c.Spec.Memories = "" }, "spec.memories"},
		"target with a path":   {func(c *v1alpha1.MemoryApply) { c.Spec.Memories = "../other/alice" }, "spec.memories"},
		"negative TTL":         {func(c *v1alpha1.MemoryApply) { c.Spec.TTLSecondsAfterFinished = new(int32(-1)) }, "spec.ttlSecondsAfterFinished"},
		"half an operation":    {func(c *v1alpha1.MemoryApply) { c.Spec.Operation = &v1alpha1.Operation{ContextID: "run"} }, "spec.operation.position"},
		"blank content":        {func(c *v1alpha1.MemoryApply) { c.Spec.Changes[0].Value.Content = " " }, "spec.changes[0].value.content"},
		"DEL in content":       {func(c *v1alpha1.MemoryApply) { c.Spec.Changes[0].Value.Content = "a\x7f" }, "spec.changes[0].value"},
		"DEL after a null":     {metadata("{\"a\":null,\"b\":\"\x7f\"}"), "spec.changes[0].value"},
		"key too long to show": {metadata(`{"` + strings.Repeat("k", 2000) + `":1}`), "spec.changes[0].value"},
		"null dropped by apply": {func(c *v1alpha1.MemoryApply) {
			metadata(`{}`)(c)
			c.Annotations = map[string]string{manifest.Annotation: `{"spec":{"changes":[{"value":{"content":"tea","metadata":{"gone":null}}}]}}`}
		}, "spec.changes[0].value"},
	} {
		c := remember(v1alpha1.Value{Content: "tea"})
		test.change(c)
		_, err := Admit(c, "ann", "unique")
		if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Field != test.field {
			t.Errorf("%s: got %v, want a refusal of %s", name, err, test.field)
		}
	}
}

func TestTheLargestAdmittedCommandFitsOneWrite(t *testing.T) {
	requests := func(c v1alpha1.Command) int {
		text, _ := json.Marshal(Requests(uuid.Nil.String(), []v1alpha1.Command{c}))
		return len(text)
	}
	room := journal.MaxRequestBytes - requests(admitted(t, "<"))
	if size := requests(admitted(t, "<"+strings.Repeat("a", room))); size != journal.MaxRequestBytes {
		t.Errorf("the write has %d bytes, want the limit", size)
	}
	if _, err := Admit(remember(v1alpha1.Value{Content: "<" + strings.Repeat("a", room+1)}), "ann", "unique"); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Errorf("one byte more: got %v, want TooLarge", err)
	}
}

func TestABatchEndsAtALimitOrACopy(t *testing.T) {
	small, large, copied := admitted(t, "tea"), admitted(t, strings.Repeat("a", 200<<10)), admitted(t, "tea")
	copied.Admission.Copy = true
	for want, queue := range map[int][]v1alpha1.Command{
		1:                       {small, copied, small},
		2:                       {small, small},
		3:                       {large, small, large, large},
		journal.MaxRequests - 1: slices.Repeat([]v1alpha1.Command{small}, 2000),
	} {
		if got := Batch(queue); got != want {
			t.Errorf("got %d commands, want %d", got, want)
		}
	}
}

func TestOnlyTheFirstCommandOfABatchIsRefusedForGood(t *testing.T) {
	for _, test := range []struct {
		reason    v1alpha1.Reason
		field     string
		n, prefix int
		final     bool
	}{
		{v1alpha1.ReasonTargetNotFound, "requests[3].changes[0].key", 5, 2, false},
		{v1alpha1.ReasonTargetNotFound, "requests[1].changes[0].key", 5, 0, true},
		{v1alpha1.ReasonBasisConflict, "requests[0].expected.id", 5, 0, false},
		{v1alpha1.ReasonBusy, "requests[1]", 5, 0, false},
		{v1alpha1.ReasonBusy, "", 5, 0, false},
		{v1alpha1.ReasonCorrupt, "", 5, 0, false},
		{v1alpha1.ReasonTooLarge, "", 5, 2, false},
		{v1alpha1.ReasonTooLarge, "", 1, 0, true},
	} {
		got := Judge(&refusal.Error{Reason: test.reason, Field: test.field}, test.n)
		if got.Prefix != test.prefix || (got.Final != nil) != test.final {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestOrderSurvivesEditsAndStatusWrites(t *testing.T) {
	first, second := admitted(t, "a"), admitted(t, "b")
	first.ResourceVersion, second.ResourceVersion = "99", "100"
	check := func(when string) {
		if Compare(first, second) >= 0 {
			t.Errorf("%s, %s does not come before %s", when, Order(first), Order(second))
		}
	}
	check("at creation")
	for _, version := range []string{"101", "102"} {
		first.Admission, _ = Readmit(first, first)
		first.ResourceVersion = version
		check("after an edit")
	}
	second.Status, second.ResourceVersion = Bind(second, "id", time.Unix(1, 0)), "103"
	if check("after a status write"); Order(second) != "100" {
		t.Errorf("the order became %s", Order(second))
	}
}

func TestAStatusRepeatsNothingThatTheTargetHolds(t *testing.T) {
	for _, reason := range []v1alpha1.Reason{v1alpha1.ReasonDeclared, v1alpha1.ReasonBusy, v1alpha1.ReasonCorrupt} {
		status := Stall(admitted(t, "tea"), &refusal.Error{Reason: reason, Message: "secret"}, time.Unix(1, 0))
		if text, _ := json.Marshal(status); strings.Contains(string(text), "secret") || !strings.Contains(string(text), string(reason)) {
			t.Errorf("%s: %s", reason, text)
		}
	}
}
