package restore_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const (
	underContract = "contentContract: {key: notes, version: 1}, items: [{key: first, content: declared}]"
	oneMore       = `{"requests":[{"changes":[{"action":"create","value":{"content":"more"}}]}]}`
)

func (s site) ref(name string) storage.Ref {
	return storage.Ref{Kind: v1alpha1.KindMemories, Namespace: s.namespace, Name: name}
}

func TestAHeadThatAdmissionNeverSawIsVerified(t *testing.T) {
	source := newSite(t)
	source.Apply(manifest("ContentContract", "notes-v1", `key: notes, version: 1, rules: [{rule: "true"}]`) +
		manifest("Memories", "folded", "items: [{key: first, content: declared}]") +
		manifest("Memories", "young", underContract) + manifest("Memories", "miscounted", ""))
	env.Fold(t, v1alpha1.KindMemories, source.namespace, "folded")
	source.check(source.patch("Memories", "miscounted", oneMore))
	saved := source.backUp()
	for _, head := range saved["Memories"] {
		if head.GetName() == "miscounted" {
			source.check(unstructured.SetNestedField(head.Object, int64(7), "state", "count"))
		}
	}

	heads := storage.New(testenv.API(t, env.Config()), 1<<20)
	running, stopped := newSite(t), newSite(t)
	source.withoutWebhooks(func() {
		running.restore(saved, false, "Memories")
		running.await("Memories", "folded", "Restoring")
		env.StopManager(t)
		stopped.restore(saved, false, "Memories")
		// Views and the Go client read heads through the store, which must not wait for the mark.
		head, err := heads.Head(t.Context(), stopped.ref("young"))
		source.check(err)
		err = journal.CheckUsable(head.GetState())
		if err == nil || !strings.Contains(err.Error(), "being restored") {
			t.Errorf("a read of a head that is not verified: %v", err)
		}
	})
	env.StartManager(t)

	for _, s := range []site{stopped, running} {
		for _, name := range []string{"miscounted", "folded", "young"} {
			// Unlike other clients, the store does not send a write again after Busy.
			_, err := heads.Patch(t.Context(), s.ref(name), "", []v1alpha1.Request{{}})
			if err == nil || !strings.Contains(err.Error(), "being restored") {
				t.Fatalf("a write to %s, which is not verified: %v", name, err)
			}
			// Clients of any version see it too.
			testenv.Eventually(t, func() error {
				if restoring, _, _ := unstructured.NestedBool(s.get("Memories", name).Object, "state", "restoring"); !restoring {
					return fmt.Errorf("%s is not marked", name)
				}
				return nil
			})
		}
		s.await("Memories", "miscounted", "Corrupt")
		s.restore(saved, false, "Page", "ContentContract")
		for _, name := range []string{"folded", "young"} {
			s.await("Memories", name, "Serving")
			if s.check(s.patch("Memories", name, oneMore)); s.count(name) != 2 {
				t.Errorf("%s has %d items", name, s.count(name))
			}
		}
	}
	for _, head := range source.backUp()["Memories"] {
		if _, restored, _ := unstructured.NestedInt64(head.Object, "state", "restoredAt"); restored {
			t.Errorf("the original %s was taken for a copy", head.GetName())
		}
	}
}
