package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/manager/manifests"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestForceKeepsAnObjectThatTheAPIServerWouldCallInvalid(t *testing.T) {
	w := newWorld(t)
	const hello = `messages: [{role: user, content: hello}`
	withMetadata := func(fields string) string {
		return strings.Replace(chatWith(hello+`]`), "name: chat", "name: chat, "+fields, 1)
	}
	w.Apply(chatWith(hello + `]`))
	uid := w.head(w.chat).GetUID()
	for _, bad := range [][2]string{
		{chatWith(hello + `, {role: user, content: again, format: ""}]`), "spec.messages[1].format"},
		{chatWith(hello + `], histroy: {limit: 5}`), "spec.histroy"},
		{chatWith(hello + `], history: {limt: 5}`), "spec.history.limt"},
		{withMetadata(`labels: {team: "a b"}`), "metadata.labels"},
		// The spec is within its own limit, but kubectl's copy of it is too long for an annotation.
		{chatWith(hello + `, {role: user, content: ` + strings.Repeat("a", 256<<10-100) + `}]`), "metadata.annotations"},
	} {
		err := w.tryApply(bad[0], "--force")
		if got := w.Run("get", "transcripts", "-o", "jsonpath={..metadata.uid}{..deletionTimestamp}"); got != string(uid) {
			t.Fatalf("a bad %s made kubectl delete the Transcript", bad[1])
		}
		w.wantRefusal(err, "denied the request", bad[1])
	}
}

func TestARestoredStateThatTheCRDWouldRefuseIsRefusedAtItsFirstFault(t *testing.T) {
	w := newWorld(t)
	// A validator that went on would compare each of these faults with all earlier ones, for minutes.
	const count = 30_000
	_, _, err := w.Try(fmt.Sprintf(`{"apiVersion":"mnemo.dev/v1alpha1","kind":"Transcript","metadata":{"name":"chat"},"state":{
		"format":1,"id":"0193a000-0000-7000-8000-000000000000","name":"chat","sequence":1,"count":%d,"journal":[
		{"time":"2026-01-02T15:04:05.000000Z","startSequence":0,"sequence":1,"start":0,"messages":[%s{}]}]}}`,
		count, strings.Repeat(`{"role":"bot"},`, count-1)), "create", "-f", "-")
	w.wantRefusal(err, "BadRequest", "state.journal[0].messages[0].role")
}

func TestAManifestWhoseCopyAdmissionShortensIsNotRefusedForItsLength(t *testing.T) {
	w := newWorld(t)
	w.Apply(chatWith(""))
	w.Apply(chatWith("") + "state: {name: " + strings.Repeat("a", 300<<10) + "}\n")
}

// validObjects have every field that a writer may set, if only as an empty value. Each is under its resource's name.
var validObjects = map[string]string{
	"memories": `{kind: Memories, spec: {history: {limit: 5, metadataFields: [topic]}, deletionProtection: false,
		contentContract: {key: memory.content, version: 1}, items: [{key: a, content: one, metadata: {topic: x}, json: ""}]}}`,
	"transcripts": `{kind: Transcript, spec: {history: {limit: 5, metadataFields: []}, messages: [
		{role: user, content: hello, json: ""}, {format: anthropic, json: '{"role":"user"}', content: ""}]}}`,
	"contentcontracts": `{kind: ContentContract, spec: {key: subject, version: 1, schema: {type: object},
		rules: [{rule: "true", message: never}]}}`,
	"memoryapplies": `{kind: MemoryApply, spec: {memories: absent, ttlSecondsAfterFinished: 5,
		expected: {id: 0193a000-0000-7000-8000-000000000000, sequence: 1}, operation: {contextId: a, position: b},
		origin: {contextId: a, parent: b}, contentContract: {key: a, version: 1},
		changes: [{action: create, key: a, memoryId: "", reason: b, value: {content: one, json: ""}}]}}`,
	"transcriptappends": `{kind: TranscriptAppend, spec: {transcript: absent, messages: [
		{role: user, content: hello}, {format: anthropic, json: '{"role":"user"}'}]}}`,
	"records": `{kind: Record, spec: {type: Custom, user: "", parent: "", origin: {contextId: a}, changes: [],
		custom: {title: a, json: "{}", start: "2026-01-02T15:04:05.000000Z"}}}`,
	"views": `{kind: View, spec: {mode: Once, budget: {tokens: 5}, exclude: [{source: a, key: b}], members: [], sources: [
		{name: a, memories: {name: absent, id: ""}, keys: [b], select: {where: "true", last: 1, search: {query: a, limit: 1}}},
		{name: b, transcript: {name: absent}, select: {range: {start: 0, count: 1}}}]}}`,
}

// A mutation changes one place of a valid object.
type mutation struct {
	resource, path string
	object         map[string]any
}

// oddValues are what a template or a careless program leaves in a field.
var oddValues = []any{
	nil, "", 0, -1, 1 << 40, 1.5, true,
	[]any{},
	[]any{nil},
	map[string]any{},
	strings.Repeat("é", 300), strings.Repeat("a", 5000),
}

// variants yields copies of v that differ from it in one place, with the path of that place.
func variants(path string, v any, yield func(path string, changed any)) {
	for _, odd := range oddValues {
		yield(fmt.Sprintf("%s = %.12q", path, fmt.Sprint(odd)), odd)
	}
	switch v := v.(type) {
	case map[string]any:
		with := func(key string, member any) map[string]any {
			changed := maps.Clone(v)
			changed[key] = member
			return changed
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			without := maps.Clone(v)
			delete(without, key)
			yield(path+" without "+key, without)
			variants(path+"."+key, v[key], func(path string, member any) { yield(path, with(key, member)) })
		}
		if _, isMessage := v["role"]; isMessage {
			yield(path+" with an empty format", with("format", ""))
		} else if _, isMessage := v["format"]; isMessage {
			yield(path+" with an empty role", with("role", ""))
		}
	case []any:
		for i := range v {
			variants(fmt.Sprintf("%s[%d]", path, i), v[i], func(path string, element any) {
				yield(path, slices.Replace(slices.Clone(v), i, i+1, element))
			})
		}
		for _, count := range []int{33, 65, 4097} {
			yield(fmt.Sprintf("%s times %d", path, count), slices.Repeat(v[:min(len(v), 1)], count))
		}
	}
}

func validObject(t *testing.T, resource string) (object map[string]any) {
	if err := yaml.Unmarshal([]byte(validObjects[resource]), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func allMutations(t *testing.T) (all []mutation) {
	for _, resource := range slices.Sorted(maps.Keys(validObjects)) {
		valid := validObject(t, resource)
		all = append(all, mutation{resource, "no spec", map[string]any{"kind": valid["kind"]}})
		for _, field := range []string{"requests", "state", "admission", "expected", "capture", "restored", "status"} {
			object := map[string]any{"kind": valid["kind"], "spec": valid["spec"], field: nil}
			all = append(all, mutation{resource, field + " = null", object})
		}
		variants("spec", valid["spec"], func(path string, spec any) {
			all = append(all, mutation{resource, path, map[string]any{"kind": valid["kind"], "spec": spec}})
		})
	}
	return all
}

// unguardedGroup has a copy of each CRD that no webhook guards, to show what the schema alone accepts.
const unguardedGroup = "unguarded.example.com"

func installUnguarded(t *testing.T) {
	var names []string
	for resource := range validObjects {
		text, err := os.ReadFile("../../config/crd/mnemo.dev_" + resource + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		renamed := strings.NewReplacer("mnemo.dev", unguardedGroup, "- mnemo\n", "- unguarded\n").Replace(string(text))
		crds, err := manifests.Decode([]byte(renamed))
		if err != nil {
			t.Fatal(err)
		}
		// The only rules are those that demand the webhook.
		version := crds[0].Object["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)
		unstructured.RemoveNestedField(version, "schema", "openAPIV3Schema", "x-kubernetes-validations")
		if err := env.Client.Create(t.Context(), crds[0]); ctrlclient.IgnoreAlreadyExists(err) != nil {
			t.Fatal(err)
		}
		names = append(names, crds[0].GetName())
	}
	if err := localcluster.AwaitCRDs(t.Context(), env.Config(), names); err != nil {
		t.Fatal(err)
	}
}

// submit makes a dry run of a create, or of a server-side apply, which keeps the nulls that a create drops.
func (w *world) submit(group string, m mutation, apply bool) error {
	const name = "subject-v1"
	object := maps.Clone(m.object)
	object["apiVersion"], object["metadata"] = group+"/v1alpha1", map[string]any{"name": name}
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request, path := testenv.API(w.t, env.Config()).Post(), fmt.Sprintf("/apis/%s/v1alpha1/namespaces/%s/%s", group, w.namespace, m.resource)
	if apply {
		request, path = testenv.API(w.t, env.Config()).Patch(types.ApplyPatchType), path+"/"+name
	}
	return request.AbsPath(path).Param("dryRun", "All").Param("fieldManager", "test").Body(body).Do(w.t.Context()).Error()
}

// checkAgreement fails if the CRD refuses what the webhook passed, or the webhook blames a schema that has no objection.
func (w *world) checkAgreement(m mutation, apply bool) error {
	err := w.submit("mnemo.dev", m, apply)
	if apierrors.IsInvalid(err) {
		return fmt.Errorf("%s, %s, applied: %t: %.300w", m.resource, m.path, apply, err)
	}
	if err != nil && strings.Contains(err.Error(), "the CRD") && w.submit(unguardedGroup, m, apply) == nil {
		return fmt.Errorf("%s, %s, applied: %t: the CRD accepts it, yet: %.300w", m.resource, m.path, apply, err)
	}
	return nil
}

func schemaWorld(t *testing.T) *world {
	w := newWorld(t)
	installUnguarded(t)
	for resource := range validObjects {
		for _, group := range []string{"mnemo.dev", unguardedGroup} {
			if err := w.submit(group, mutation{resource: resource, object: validObject(t, resource)}, false); err != nil {
				t.Fatalf("the valid object of %s.%s: %v", resource, group, err)
			}
		}
	}
	return w
}

func TestNoSpecThatPassesTheWebhookFailsTheCRD(t *testing.T) {
	w, mutations := schemaWorld(t), allMutations(t)
	rapid.Check(t, func(t *rapid.T) {
		// Multiplying by a prime spreads the draws, since rapid favours small numbers and would miss the last kinds.
		at := rapid.IntRange(0, len(mutations)-1).Draw(t, "mutation") * 7919 % len(mutations)
		if err := errors.Join(w.checkAgreement(mutations[at], false), w.checkAgreement(mutations[at], true)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestLongNoSpecThatPassesTheWebhookFailsTheCRD(t *testing.T) {
	testenv.Long(t)
	w, mutations := schemaWorld(t), allMutations(t)
	t.Logf("%d mutations", len(mutations))
	for _, m := range mutations {
		if err := errors.Join(w.checkAgreement(m, false), w.checkAgreement(m, true)); err != nil {
			t.Error(err)
		}
	}
}
