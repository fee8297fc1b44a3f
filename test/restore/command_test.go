package restore_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const originalUID = "mnemo.dev/original-uid"

func creation(name, target string) string {
	return manifest("MemoryApply", name, "memories: "+target+", changes: [{action: create, key: pump, value: {content: stays}}]")
}

func TestACopyOfACommandThatAdmissionNeverSawDoesNotRun(t *testing.T) {
	source := newSite(t)
	source.Apply(manifest("Memories", "alice", "") +
		manifest("MemoryApply", "refused", "memories: alice, changes: [{action: delete, key: pump}]") +
		creation("succeeded", "alice") + creation("waiting", "bob") +
		manifest("TranscriptAppend", "waiting", "transcript: chat, messages: [{role: user, content: hello}]"))
	source.await("MemoryApply", "succeeded", "Committed")
	source.await("MemoryApply", "waiting", "TargetNotFound")
	source.await("TranscriptAppend", "waiting", "TargetNotFound")
	// A replace drops the labels that its manifest lacks.
	source.Pipe(creation("waiting", "bob"), "replace", "-f", "-")
	current, unlabelled := source.backUp(), source.backUp()
	for _, kind := range []string{"MemoryApply", "TranscriptAppend"} {
		for i := range unlabelled[kind] {
			unlabelled[kind][i].SetLabels(nil)
			current[kind][i].SetManagedFields(source.get("Memories", "alice").GetManagedFields()[:1]) // they show nothing
		}
	}

	kinds := []string{"Memories", "MemoryApply", "TranscriptAppend"}
	sites := map[string]site{}
	restore := func(name string, saved backup, managedFields bool) {
		sites[name] = newSite(t)
		sites[name].restore(saved, managedFields, kinds...)
	}
	source.withoutWebhooks(func() {
		restore("while the manager runs", current, false)
		sites["while the manager runs"].await("MemoryApply", "waiting", "TargetNotFound")
		env.StopManager(t)
		restore("by the label alone", current, true)
		restore("without the label", unlabelled, false)
		restore("without the label, with the old managedFields", unlabelled, true)
	})
	env.StartManager(t)

	for name, s := range sites {
		t.Log(name)
		s.await("MemoryApply", "succeeded", "Committed")
		if s.count("alice") != 1 {
			t.Fatal("the refused command ran")
		}
		s.await("MemoryApply", "refused", "Copy")
		s.await("MemoryApply", "waiting", "TargetNotFound")
		s.Apply(manifest("Memories", "bob", "") + manifest("Transcript", "chat", ""))
		s.await("MemoryApply", "waiting", "Copy")
		s.await("TranscriptAppend", "waiting", "Copy")
	}

	t.Log("the original still runs, and so does a copy that is created without its admission")
	source.Apply(manifest("Memories", "bob", ""))
	source.await("MemoryApply", "waiting", "Committed")
	again := newSite(t)
	for _, command := range current["MemoryApply"] {
		delete(command.Object, "admission")
	}
	again.restore(current, false, "MemoryApply")
	again.Apply(manifest("Memories", "bob", ""))
	again.await("MemoryApply", "waiting", "Committed")
}

func TestPendingCommandsWithoutTheLabelStillRun(t *testing.T) {
	s := newSite(t)
	s.Apply(creation("held", "alice") + creation("unseen", "bob"))
	s.await("MemoryApply", "held", "TargetNotFound")
	s.await("MemoryApply", "unseen", "TargetNotFound")
	env.StopManager(t)
	s.withoutWebhooks(func() {
		s.check(s.patch("MemoryApply", "held", `{"metadata":{"labels":null}}`))
		s.check(s.patch("MemoryApply", "unseen", `{"metadata":{"labels":null}}`))
		noStatus := client.RawPatch(types.MergePatchType, []byte(`{"status":null}`))
		s.check(env.Client.Status().Patch(t.Context(), s.object("MemoryApply", "unseen"), noStatus))
		s.check(s.patch("MemoryApply", "unseen", `{"metadata":{"managedFields":[{}]}}`))
	})
	env.StartManager(t)
	s.Apply(manifest("Memories", "alice", "") + manifest("Memories", "bob", ""))
	for _, name := range []string{"held", "unseen"} {
		s.await("MemoryApply", name, "Committed")
		command := s.get("MemoryApply", name)
		if copied, _, _ := unstructured.NestedBool(command.Object, "admission", "copy"); copied ||
			command.GetLabels()[originalUID] != string(command.GetUID()) || command.GetGeneration() != 1 {
			t.Errorf("%s became %v", name, command)
		}
	}
}
