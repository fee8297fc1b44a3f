package e2e_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

var (
	topicContract = manifestOf("ContentContract", "notes-v1", `key: notes, version: 1,
  schema: {required: [metadata], properties: {metadata: {required: [topic], properties: {topic: {type: string}}}}},
  rules: [{rule: "size(self.content) <= 10", message: keep it short}]`) + "---\n"
	shortContract = manifestOf("ContentContract", "notes-v2", `key: notes, version: 2, rules: [{rule: "size(self.content) <= 3"}]`) + "---\n"
)

func TestAValueThatBreaksTheContractIsRefusedWithItsBatch(t *testing.T) {
	w := newWorld(t)
	const spec = `contentContract: {key: notes, version: 1}, items: [{key: good, content: fine, metadata: {topic: a}}`
	w.Apply(topicContract + aliceWith(spec+`]`))
	w.wantRefusal(w.tryApply(aliceWith(spec+`, {key: new, content: fine, metadata: {topic: a}}, {key: bad, content: fine, metadata: {topic: 5}}]`)),
		"ContractViolation", "spec.items[2].metadata.topic", "notes-v1", "#/properties/metadata/properties/topic/type", `item "bad"`)
	w.wantRefusal(w.patch(w.alice, `{"changes":[{"action":"create","value":{"content":"fine","metadata":{"topic":"a"}}},
		{"action":"create","value":{"content":"far too long a text","metadata":{"topic":"a"}}}]}`),
		"requests[0].changes[1].value", "keep it short", "size(self.content) <= 10")
	w.wantContents("fine")
}

func TestAContractMustCompileAndCannotChange(t *testing.T) {
	w := newWorld(t)
	w.Apply(topicContract)
	w.Run("wait", "--for=condition=Ready", "contentcontract/notes-v1")
	w.Apply(topicContract)
	for manifest, want := range map[string]string{
		strings.Replace(topicContract, "<= 10", "<= 11", 1):                                             "create notes-v2",
		manifestOf("ContentContract", "other", `key: a, version: 1`):                                    `must be "a-v1"`,
		manifestOf("ContentContract", "a-v1", `key: a, version: 1, rules: [{rule: "self."}]`):           "spec.rules[0].rule: not valid CEL",
		manifestOf("ContentContract", "a-v1", `key: a, version: 1, schema: {not: {const: null}}`):       "use kubectl apply --server-side",
		manifestOf("ContentContract", "a-v1", `key: a, version: 1, schema: {$ref: "other.json#/defs"}`): "can load nothing from outside",
	} {
		w.wantRefusal(w.tryApply(manifest), want)
	}
}

func TestANewContractTakesOverOnlyOnceEveryItemPassesIt(t *testing.T) {
	w := newWorld(t)
	w.Apply(topicContract + shortContract + aliceWith(`contentContract: {key: notes, version: 1}`))
	put := func(action, key, content, metadata string) error {
		return w.patch(w.alice, `{"changes":[{"action":"`+action+`","key":"`+key+`","value":{"content":"`+content+`","metadata":`+metadata+`}}]}`)
	}
	if err := put("create", "long", "too long", `{"topic":"a"}`); err != nil {
		t.Fatal(err)
	}
	w.Apply(aliceWith(`contentContract: {key: notes, version: 2}`))
	if said := w.await(w.alice, v1alpha1.ConditionContractSatisfied, metav1.ConditionFalse); !strings.Contains(said, `key "long"`) || strings.Contains(said, "too long") {
		t.Errorf("the condition says %q", said)
	}
	w.wantRefusal(put("create", "a", "long too", `{"topic":"a"}`), "notes-v2")
	w.wantRefusal(put("create", "a", "ok", `{}`), "notes-v1")

	w.Run("delete", "contentcontract", "notes-v1", "--wait=false")
	w.Run("wait", "--for=condition=Ready=false", "contentcontract/notes-v1", "--timeout=90s")
	w.wantRefusal(w.tryApply(manifestOf("Memories", "late", `contentContract: {key: notes, version: 1}`)), "is being deleted")

	if err := put("update", "long", "ok", `{"topic":"a"}`); err != nil {
		t.Fatalf("a contract in use no longer serves: %v", err)
	}
	w.await(w.alice, v1alpha1.ConditionContractSatisfied, metav1.ConditionTrue)
	if err := put("create", "a", "ok", `{}`); err != nil {
		t.Errorf("the old contract still applies: %v", err)
	}
	w.Run("wait", "--for=delete", "contentcontract/notes-v1", "--timeout=90s")
}
