package e2e_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	allFacts  = `{` + factsSource + `, select: {all: true}}`
	allPrompt = `{` + promptSource + `, select: {all: true}}`
)

// takeView dumps a View and deletes it.
func (w viewWorld) takeView(name string) *unstructured.Unstructured {
	w.t.Helper()
	var dump unstructured.Unstructured
	w.must(dump.UnmarshalJSON([]byte(w.Run("get", "view", name, "-o=json"))))
	w.Run("delete", "view", name)
	return &dump
}

func (w viewWorld) tryCreate(dump *unstructured.Unstructured) error {
	text, err := dump.MarshalJSON()
	if err == nil {
		_, _, err = w.Try(string(text), "create", "-f", "-")
	}
	return err
}

// wantStoredOnce fails unless the View holds the text exactly once, anywhere in the object.
func (w viewWorld) wantStoredOnce(name, text string) {
	w.t.Helper()
	if count := strings.Count(w.Run("get", "view", name, "-o=json"), text); count != 1 {
		w.t.Fatalf("the View holds %.40q %d times", text, count)
	}
}

func TestADumpedOnceViewKeepsItsCaptureLessWhatWasDeleted(t *testing.T) {
	w := newViewWorld(t)
	w.Apply(aliceWith(""))
	// Two copies of this capture would not fit in one object.
	large := strings.Repeat("x", 450_000)
	for _, key := range []string{"a", "b"} {
		w.changeKey(v1alpha1.ActionCreate, key, key+large)
	}
	w.changeKey(v1alpha1.ActionCreate, "c", "short-lived")
	w.Apply(viewOf("once", `mode: Once, sources: [`+allFacts+`], members: [{source: facts, key: c}]`))
	w.awaitView("once", "Captured")
	dump := w.takeView("once")
	// The first release wrote no annotation.
	dump.SetAnnotations(nil)

	w.changeKey(v1alpha1.ActionUpdate, "a", "today")
	w.must(w.tryCreate(dump))
	restored := w.awaitView("once", "Captured")
	w.wantStrings(entryContents(restored.Status.Capture), "short-lived", "a"+large, "b"+large)
	if basis := restored.Status.Basis; basis.ViewUID != string(restored.UID) || basis.Sources[0].Version != 3 {
		t.Errorf("the basis is %+v, want this View's uid and the version 3", basis)
	}
	w.wantStoredOnce("once", "short-lived")

	// A member that has been deleted does not keep the View from being restored.
	dump = w.takeView("once")
	w.changeKey(v1alpha1.ActionDelete, "c", "")
	w.must(w.tryCreate(dump))
	w.wantStrings(entryContents(w.awaitView("once", v1alpha1.ReasonErased).Status.Capture), "", "a"+large, "b"+large)
}

func TestARestoredOnceViewWaitsForSourcesThatArriveLater(t *testing.T) {
	w := newViewWorld(t)
	manifest := viewOf("once", `mode: Once, sources: [`+allFacts+`, `+allPrompt+`]`)
	w.applyAll(aliceWith("storage: Cluster, items: [{key: a, content: A}, {key: b, content: B}]"), personaWith("system: told, tone: dry"), manifest)
	w.awaitView("once", "Captured")
	env.Fold(t, v1alpha1.KindMemories, w.namespace, "alice")
	head, pages := w.Run("get", "memories", "-o=json"), w.Run("get", "pages", "-o=json")
	dump := w.takeView("once")
	w.Run("delete", "memories/alice", "configmap/persona")

	w.must(w.tryCreate(dump))
	w.awaitView("once", "Restoring", "facts", "prompt")
	_, err := w.openView(w.client, "once").Published(t.Context())
	w.wantError(err, client.ErrBusy)

	// The head is Restoring until its Pages are there, and the ConfigMap has a new uid.
	w.Pipe(head, "create", "-f", "-")
	w.Apply(personaWith("system: changed"))
	w.awaitContents("once", "A", "B", "told", "")
	w.Run("delete", "configmap/persona")
	w.awaitContents("once", "A", "B", "", "")
	w.awaitView("once", "Restoring", "facts")

	w.Pipe(pages, "create", "-f", "-")
	w.awaitView("once", v1alpha1.ReasonErased, "2 of 4")
	w.Apply(manifest)
	w.Run("patch", "memories", "alice", "--type=json", `-p=[{"op":"remove","path":"/spec/items/1"}]`)
	w.awaitContents("once", "A", "", "", "")
}

func TestAOnceViewRestoredWithoutStatusNeverShowsOtherContent(t *testing.T) {
	w := newViewWorld(t)
	spec := `mode: Once, sources: [` + allFacts + `, ` + allPrompt + `]`
	w.applyAll(aliceWith("items: [{key: a, content: A}]"), personaWith("system: told"), viewOf("once", spec))
	w.awaitView("once", "Captured")
	restore := func(meanwhile func()) {
		dump := w.takeView("once")
		delete(dump.Object, "status")
		meanwhile()
		w.must(w.tryCreate(dump))
	}

	restore(func() {
		w.Run("delete", "configmap/persona")
		w.Apply(personaWith("system: told"))
	})
	w.awaitContents("once", "A", "told")

	restore(func() { w.Apply(aliceWith("items: [{key: a, content: today}]")) })
	w.awaitUnready("once", "BasisConflict", v1alpha1.ConditionStalled, `"facts"`, "change the spec")

	// A manifest that lacks the annotation does not make the View forget.
	w.Pipe(viewOf("once", spec), "replace", "-f", "-")
	restore(func() {})
	w.awaitUnready("once", "BasisConflict", v1alpha1.ConditionStalled, `"facts"`)

	w.Apply(viewOf("once", spec+`, budget: {tokens: 100}`))
	w.awaitContents("once", "today", "told")
	restore(func() { w.Apply(personaWith("system: changed")) })
	w.awaitUnready("once", "BasisConflict", v1alpha1.ConditionStalled, `"prompt"`)
}

func TestOnlyAFittingCaptureIsRestoredAndOnlyAtCreation(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: then}]"), viewOf("once", `mode: Once, sources: [`+allFacts+`]`))
	w.awaitView("once", "Captured")
	dump := w.takeView("once")
	w.Apply(aliceWith("items: [{key: a, content: today}]"))

	stranger := w
	stranger.world = &world{t: t, Kubectl: env.KubectlFor(t, w.namespace, env.User(t, w.namespace, "view-maker", mnemoRule("views", "", "create")))}
	w.wantRefusal(stranger.tryCreate(dump), "Forbidden", "alice")

	// No delete could ever erase this entry.
	orphan := dump.DeepCopy()
	orphan.Object["status"].(map[string]any)["entries"].([]any)[0].(map[string]any)["source"] = "other"
	w.wantRefusal(w.tryCreate(orphan), "status.entries[0].source")

	// The status of an edited dump is that of another spec.
	w.must(unstructured.SetNestedField(dump.Object, int64(100), "spec", "budget", "tokens"))
	w.must(w.tryCreate(dump))
	before := w.awaitContents("once", "today")

	w.Run("patch", "view", "once", "--type=merge", `-p={"restored":{"entries":[{"source":"facts","key":"a","content":"forged"}]}}`)
	if after := w.view("once"); after.Generation != before.Generation {
		t.Errorf("the patch was stored: %+v", after)
	}
}
