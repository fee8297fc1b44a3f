package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const underNotes = `contentContract: {key: notes, version: 1}`

// createNotesContract creates notes-v1 with a schema or rules, and returns its pin.
func (w *world) createNotesContract(schema string, rules ...string) v1alpha1.PinnedContract {
	w.t.Helper()
	spec := v1alpha1.ContentContractSpec{Key: "notes", Version: 1, Schema: []byte(schema)}
	for _, rule := range rules {
		spec.Rules = append(spec.Rules, v1alpha1.ContractRule{Rule: rule})
	}
	object := &v1alpha1.ContentContract{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "notes-v1"}, Spec: spec}
	if err := env.Client.Create(w.t.Context(), object); err != nil {
		w.t.Fatal(err)
	}
	digest, err := contract.Digest(spec)
	if err != nil {
		w.t.Fatal(err)
	}
	return v1alpha1.PinnedContract{Key: "notes", Version: 1, Digest: digest}
}

func jsonList(element string, count int) string {
	return "[" + strings.Join(slices.Repeat([]string{element}, count), ",") + "]"
}

// nestedLoops is a rule that holds, after ten to the power of depth rounds.
func nestedLoops(depth int) string {
	return strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", depth) + "x >= 0" + strings.Repeat(")", depth)
}

// almostLetters is text in which no run of letters is as long as run.
func almostLetters(run, bytes int) string {
	return strings.Repeat(strings.Repeat("a", run-1)+" ", bytes/run)
}

func TestAValueThatIsTooExpensiveToCheckGetsADefiniteRefusal(t *testing.T) {
	for name, c := range map[string]struct {
		schema string
		rules  []string
		value  v1alpha1.Value
	}{
		"anyOf": {
			schema: `{"properties":{"metadata":{"items":{"anyOf":` + jsonList(`{"$ref":"#/$defs/a"}`, 60) + `}}},` +
				`"$defs":{"a":{"anyOf":` + jsonList(`{"type":"string"}`, 60) + `}}}`,
			value: v1alpha1.Value{Content: "numbers", Metadata: []byte(jsonList("1", 3000))},
		},
		"pattern": {
			schema: `{"properties":{"content":{"pattern":"` + strings.Repeat("[a-z]{1000}", 4) + `"}}}`,
			value:  v1alpha1.Value{Content: almostLetters(4000, 500_000)},
		},
		"rule": {
			rules: []string{`self.content.replace('', self.content) != ''`},
			value: v1alpha1.Value{Content: strings.Repeat("a", 35_000)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createNotesContract(c.schema, c.rules...)
			w.Apply(aliceWith(underNotes))
			request := v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionCreate, Value: &c.value}}}
			_, err := w.store.Patch(t.Context(), w.alice, "", []v1alpha1.Request{request})
			if !refusal.Is(err, v1alpha1.ReasonContractViolation) {
				t.Fatalf("got %.300v, want a ContractViolation", err)
			}
			w.wantRefusal(err, "requests[0].changes[0].value", "too expensive")
		})
	}
}

func TestAContractThatIsTooExpensiveToCompileIsRefused(t *testing.T) {
	w := newWorld(t)
	schema := `{pattern: "` + strings.Repeat("[a-z]{1000}", 1000) + `"}`
	w.wantRefusal(w.tryApply(manifestOf("ContentContract", "a-v1", `key: a, version: 1, schema: `+schema)),
		"spec.schema", "too expensive")
}

func TestARestoredItemThatBreaksItsContractIsNotQuoted(t *testing.T) {
	from := newWorld(t)
	from.Apply(aliceWith(""))
	saved := from.write(from.alice, creating("the secret text")).(*v1alpha1.Memories)

	w := serialWorld(t)
	saved.State.Contract = new(w.createNotesContract(`{"properties":{"content":{"pattern":"^public"}}}`))
	saved.Spec.ContentContract = new(contract.Reference(*saved.State.Contract))
	restored := &v1alpha1.Memories{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: saved.Name}, Spec: saved.Spec, State: saved.State,
	}
	if err := env.Client.Create(t.Context(), restored); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		conditions, err := json.Marshal(w.head(w.alice).GetStatus().Conditions)
		if err != nil {
			return err
		}
		// The Event has the condition's first message, which may be from before the item was checked.
		events := w.Run("get", "events", "-o=json")
		if said := string(conditions) + events; strings.Contains(said, "secret") {
			t.Fatalf("the item's text is in %s", said)
		}
		if !strings.Contains(string(conditions), "#/properties/content/pattern") || !strings.Contains(events, "Restoring") {
			return fmt.Errorf("want the keyword in the condition, and an Event: %s\n%s", conditions, events)
		}
		return nil
	})
}

func TestCostlyScansOfOneNamespaceDoNotHoldUpAnother(t *testing.T) {
	busy := newWorld(t)
	// One scan takes minutes.
	busy.createNotesContract("", nestedLoops(5))
	for _, name := range []string{"a", "b", "c"} {
		ref := busy.alice
		ref.Name = name
		busy.Apply(manifestOf("Memories", name, ""))
		busy.write(ref, creating(slices.Repeat([]string{"x"}, 4000)...))
	}
	defer busy.Run("delete", "memories", "--all", "--wait=false")

	w := serialWorld(t)
	w.createNotesContract("", "size(self.content) < 10")
	w.Apply(aliceWith(""))
	w.write(w.alice, creating("short"))

	busy.Apply(strings.Join([]string{
		manifestOf("Memories", "a", underNotes), manifestOf("Memories", "b", underNotes), manifestOf("Memories", "c", underNotes),
	}, "---\n"))
	w.Apply(aliceWith(underNotes))
	w.Run("wait", "memories/alice", "--for=jsonpath={.state.contract.key}=notes", "--timeout=30s")
}

func TestAScanInManyTurnsSeesEveryItem(t *testing.T) {
	w := newWorld(t)
	w.createNotesContract("", nestedLoops(4), "self.content == 'good'")
	w.Apply(aliceWith(""))
	w.write(w.alice, creating(slices.Repeat([]string{"good", "bad"}, 25)...))
	w.Apply(aliceWith(underNotes))
	said := w.await(w.alice, v1alpha1.ConditionContractSatisfied, metav1.ConditionFalse)
	if !strings.HasSuffix(said, "and 15 more") {
		t.Errorf("the condition says %q, want 10 of 25 offenders named", said)
	}
}
