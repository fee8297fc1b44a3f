package e2e_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func keyed(action v1alpha1.Action, key, content, reason string) v1alpha1.Request {
	change := v1alpha1.Change{Action: action, Key: key, Reason: reason}
	if content != "" {
		change.Value = &v1alpha1.Value{Content: content, Metadata: v1alpha1.JSON(`{"topic":"shown","private":"hidden"}`)}
	}
	return v1alpha1.Request{Changes: []v1alpha1.Change{change}}
}

func TestEachRealChangeGetsOneRecord(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`history: {metadataFields: [topic]}`))
	first := keyed("create", "k", "one", "said so")
	first.Origin = &v1alpha1.Origin{ContextID: "run-7"}
	noChange := v1alpha1.Request{Operation: &v1alpha1.Operation{ContextID: "run-7", Position: "nothing"}}
	w.write(w.alice, first, noChange, creating("two", "three"))

	got := w.awaitRecords(1, 3)
	change := got[0].Spec.Changes[0]
	if change.Content != "one" || change.Reason != "said so" || string(change.Metadata) != `{"topic":"shown"}` || got[0].Spec.User == "" {
		t.Errorf("the first Record is %s", value.Marshal(got[0].Spec))
	}
	if got[1].Spec.Origin != nil || len(got[1].Spec.Changes) != 2 {
		t.Errorf("the second Record is %s", value.Marshal(got[1].Spec))
	}
	if names := w.Run("get", "records", "-o", "name", "--field-selector=spec.origin.contextId=run-7,spec.subject.name=alice"); strings.Count(names, "\n") != 1 {
		t.Errorf("the selector finds %q", names)
	}
}

func TestARecordThatABackupTookAfterItsHeadGivesWayToTheRealCommits(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	backedUp := w.settle(w.alice)
	w.write(w.alice, creating("lost with the cluster"))
	later := w.awaitRecords(1)[0]
	w.Run("delete", "memories", "alice")
	for _, object := range []ctrlclient.Object{&later, backedUp} {
		object.SetResourceVersion("")
		if err := env.Client.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	w.write(w.alice, creating("written since"))
	testenv.Eventually(t, func() error {
		if got := w.awaitRecords(1)[0].Spec.Changes[0].Content; got != "written since" {
			return fmt.Errorf("the Record says %q", got)
		}
		return nil
	})
}

func TestHistoryKeepsTheNewestRecords(t *testing.T) {
	w := newWorld(t)
	w.Apply(chatWith(`history: {limit: 3}`))
	for range 8 {
		w.write(w.chat, v1alpha1.Request{Messages: []v1alpha1.Message{{Role: "user", Content: "private"}, {Role: "assistant", Content: "private"}}})
	}
	last := w.awaitRecords(6, 7, 8)[2]
	if *last.Spec.Range != (v1alpha1.Range{Start: 14, Count: 2}) || strings.Contains(value.Marshal(last), "private") {
		t.Errorf("the last Record is %s", value.Marshal(last))
	}
	w.Apply(chatWith(`history: {limit: 0}`))
	w.awaitRecords()
}

// holders names the objects that hold text.
func (w *world) holders(text string) (names []string) {
	for name, data := range env.Pages(w.t, w.namespace) {
		if strings.Contains(data, text) {
			names = append(names, "Page "+name)
		}
	}
	for _, list := range []ctrlclient.ObjectList{&v1alpha1.MemoriesList{}, &v1alpha1.RecordList{}, &v1alpha1.ViewList{}} {
		w.list(list)
		objects, err := meta.ExtractList(list)
		if err != nil {
			w.t.Fatal(err)
		}
		for _, object := range objects {
			if strings.Contains(value.Marshal(object), text) {
				names = append(names, fmt.Sprintf("%T %s", object, object.(ctrlclient.Object).GetName()))
			}
		}
	}
	return names
}

func (w *world) awaitErased(text string) {
	w.t.Helper()
	testenv.Within(w.t, 10*time.Second, func() error {
		if names := w.holders(text); len(names) > 0 {
			return fmt.Errorf("%q is still in %v", text, names)
		}
		return nil
	})
}

func TestADeleteErasesEveryVersionEverywhere(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	for i, action := range []v1alpha1.Action{"create", "update", "update"} {
		request := keyed(action, "k", fmt.Sprint("MARKER ", i), "MARKER reason")
		request.Operation = &v1alpha1.Operation{ContextID: "run", Position: fmt.Sprint(i)}
		w.write(w.alice, request, creating(filler(120)...))
		w.settle(w.alice)
	}
	if names := w.holders("MARKER"); len(names) < 5 {
		t.Fatalf("the test needs the text in Records and several Pages, but it is in %v", names)
	}
	// The same key makes the same id, which must not keep the old text alive.
	w.write(w.alice, keyed("delete", "k", "", "MARKER why"), keyed("create", "k", "successor", ""))
	w.awaitErased("MARKER")

	kept := w.awaitRecords(1, 121, 122, 242, 243, 363, 364, 365)
	if !kept[0].Spec.Changes[0].Erased || kept[1].Spec.Changes[0].Content == "" || kept[7].Spec.Changes[0].Content != "successor" {
		t.Errorf("erasure took too little or too much: %s, %s", value.Marshal(kept[0].Spec), value.Marshal(kept[7].Spec))
	}
	if got := len(w.items()); got != 361 {
		t.Errorf("there are %d items, want 361", got)
	}
}

func TestADeleteErasesTheLastAppliedManifestToo(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`items: [{key: gone, content: MARKER}, {key: stays, content: kept}]`))
	w.settle(w.alice)
	// Applying what kubectl get prints copies the journal into the annotation.
	w.Apply(w.Run("get", "memories", "alice", "-o", "yaml"))
	w.Run("patch", "memories", "alice", "--type=json", "-p", `[{"op":"remove","path":"/spec/items/0"}]`)
	w.awaitErased("MARKER")
	w.wantContents("kept")
}

func TestPagesOutOfUseAreSweptAfterTheirGrace(t *testing.T) {
	testenv.Slow(t)
	w := newWorld(t)
	w.Apply(aliceWith(""))
	for range 4 {
		w.write(w.alice, creating(filler(40)...))
		w.settle(w.alice)
	}
	// A delete ends the grace of the Pages that may hold its text, and of no others.
	w.write(w.alice, keyed("create", "k", "MARKER", ""), keyed("delete", "k", "", ""))
	replaced := w.settle(w.alice).GetState().Root
	w.awaitErased("MARKER")
	inUse := time.Now()
	w.write(w.alice, creating(filler(40)...))
	w.settle(w.alice)
	testenv.Eventually(t, func() error {
		if env.Pages(t, w.namespace)[replaced] != "" {
			return errors.New("the replaced root is still there")
		}
		return nil
	})
	if lasted := time.Since(inUse); lasted < env.Manager.Options.PageGrace {
		t.Errorf("the replaced root lasted %s at most, which is less than its grace", lasted)
	}

	used := 0
	for _, err := range w.store.Snapshot(w.head(w.alice)).Archive().Pages(t.Context()) {
		if used++; err != nil {
			t.Fatal(err)
		}
	}
	testenv.Eventually(t, func() error {
		if pages := env.Pages(t, w.namespace); len(pages) != used {
			return fmt.Errorf("there are %d Pages and %d are used", len(pages), used)
		}
		return nil
	})
	stored := w.store.UncachedSnapshot(w.head(w.alice)).Archive()
	for name := range stored.Pages(t.Context()) {
		if _, err := stored.Load(t.Context(), name); err != nil {
			t.Error(err)
		}
	}
}

func TestDeletingAnEntityDeletesItsPagesAndRecordsAndNoOthers(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`deletionProtection: true`) + "---\n" + manifestOf("Transcript", "alice", `messages: [{role: user, content: hi}]`))
	w.write(w.alice, creating(filler(100)...))
	w.settle(w.alice)
	_, _, err := w.Try("", "delete", "memories", "alice")
	w.wantRefusal(err, "spec.deletionProtection")

	w.Apply(aliceWith(""))
	w.Run("patch", "memories", "alice", "--type=json", "-p", `[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/hold"}]`)
	w.Run("delete", "memories", "alice", "--wait=false")
	w.wantRefusal(w.patch(w.alice, `{}`), "is being deleted")
	testenv.Eventually(t, func() error {
		if len(w.head(w.alice).GetFinalizers()) > 1 {
			return errors.New("Mnemo's finalizer is still there")
		}
		return nil
	})
	if pages := env.Pages(t, w.namespace); len(pages) > 0 {
		t.Errorf("%d Pages are left", len(pages))
	}
	if left := w.awaitRecords(1)[0]; left.Spec.Subject.Kind != v1alpha1.KindTranscript {
		t.Errorf("the Record left is of %v", left.Spec.Subject)
	}
}
