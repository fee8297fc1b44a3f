package e2e_test

import (
	"strings"
	"testing"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func customOf(name, spec string) string {
	return "---\n" + manifestOf("Record", name, "type: Custom, "+spec)
}

func (w *world) kubectlWithRole(role string) *testenv.Kubectl {
	config := env.User(w.t, w.namespace, role)
	env.Bind(w.t, w.namespace, role, role)
	return env.KubectlFor(w.t, w.namespace, config)
}

func TestACustomRecordKeepsItsCreatorAndItsPlace(t *testing.T) {
	w := newWorld(t)
	const start = `start: "2026-01-02T15:04:05.000000Z"`
	call := func(custom string) string {
		return customOf("call", "parent: run, origin: {contextId: run-7}, custom: {"+custom+"}")
	}
	editor := w.kubectlWithRole("mnemo-editor")
	editor.Apply(customOf("run", "") + call(start))
	w.Pipe(call(start+", title: replaced"), "replace", "-f", "-")
	w.Run("patch", "record", "call", "--type=merge", "-p", `{"spec":{"user":"forged"},"metadata":{"labels":{"mnemo.dev/owner":"0123456789abcdef"}}}`)
	got := w.Run("get", "records", "--field-selector=spec.type=Custom,spec.parent=run,spec.origin.contextId=run-7",
		"-o", "jsonpath={.items[*].spec.user} {.items[*].spec.custom.title} {.items[*].metadata.labels}")
	if got != "mnemo-editor replaced " {
		t.Errorf("the user, title and labels are %q", got)
	}

	for manifest, field := range map[string]string{
		call(strings.Replace(start, "2026", "2027", 1)):       "spec.custom.start",
		customOf("run", "parent: call"):                       "spec.parent",
		customOf("lost", "parent: nobody"):                    "create the parent first",
		customOf("forged", "user: someone"):                   "spec.user",
		customOf("forged", "sequence: 3"):                     "are for the Records of commits",
		customOf("alice-0123456789abcdef-000001", ""):         "metadata.name",
		customOf("broken", `custom: {json: "{"}`):             "spec.custom.json",
		customOf("escape", `custom: {title: "\e[2J"}`):        "spec.custom.title",
		manifestOf("Record", "run", "type: MemoriesChanged"):  "spec.type",
		manifestOf("Record", "mine", "type: MemoriesChanged"): "must be Custom",
	} {
		_, _, err := editor.Try(manifest, "apply", "-f", "-")
		w.wantRefusal(err, field)
	}
}

func TestARestorerBringsBackATreeInAnyOrderWithItsCreators(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`items: [{key: a, content: one}]`))
	first := w.awaitRecords(1)[0].Name
	request := creating("two")
	request.Origin = &v1alpha1.Origin{Parent: first}
	w.write(w.alice, request)
	w.kubectlWithRole("mnemo-editor").Apply(customOf("review", "parent: "+w.awaitRecords(1, 2)[1].Name) + customOf("note", "parent: review"))
	backup := w.awaitRecords(1, 2, 0, 0)

	elsewhere := env.Namespace(t)
	restorer := testenv.ClientFor(t, env.User(t, elsewhere, "restorer"))
	env.Bind(t, elsewhere, "restorer", "mnemo-restorer")
	for _, i := range []int{2, 3, 1, 0} {
		record := backup[i].DeepCopy()
		record.Namespace, record.ResourceVersion = elsewhere, ""
		if err := restorer.Create(t.Context(), record); err != nil {
			t.Fatal(err)
		}
		if record.Spec.User != backup[i].Spec.User || !record.Spec.Time.Equal(backup[i].Spec.Time) {
			t.Errorf("%s came back as %+v", record.Name, record.Spec)
		}
	}

	unlabelled := backup[1].DeepCopy()
	delete(unlabelled.Labels, v1alpha1.LabelParentOwner)
	if err := env.Client.Patch(t.Context(), unlabelled, ctrlclient.MergeFrom(&backup[1])); err == nil || !strings.Contains(err.Error(), v1alpha1.LabelParentOwner) {
		t.Errorf("removing the label that keeps a parent: %v", err)
	}
}
