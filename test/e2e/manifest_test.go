package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var applyModes = map[string][]string{"client-side": nil, "server-side": {"--server-side"}}

func TestApplyingAManifestCreatesUpdatesAndDeletesItems(t *testing.T) {
	t.Parallel()
	for mode, flags := range applyModes {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.Apply(aliceWith(`items: [{key: a, content: one}, {key: b, content: two, metadata: {"n": 1.5, tag: "<b>"}}]`), flags...)
			first := w.items()
			w.write(w.alice, creating("from an agent"))

			edited := aliceWith(`items: [{key: c, content: three}, {key: b, content: deux}]`)
			w.Apply(edited, flags...)
			w.wantContents("deux", "from an agent", "three")
			if got := w.items()[0]; got.ID != first[1].ID || !got.CreatedAt.Equal(first[1].CreatedAt) || got.Value.Metadata != nil {
				t.Errorf("the edited item is %+v, and was %+v", got, first[1])
			}

			before := w.settle(w.alice)
			if got := before.GetState().Sequence; got != 6 {
				t.Errorf("the sequence is %d, want 6", got)
			}
			w.Apply(edited, flags...)
			if after := w.head(w.alice); after.GetResourceVersion() != before.GetResourceVersion() {
				t.Errorf("an unchanged apply wrote:\n%+v\n%+v", before, after)
			}
		})
	}
}

func TestItemsWrittenThroughRequestsSurviveReplaceAndEdit(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`items: [{key: a, content: one}]`))
	stale := w.Run("get", "memories", "alice", "-o", "yaml")
	w.write(w.alice, creating("kept"))
	w.settle(w.alice)

	w.Pipe(aliceWith(`items: [{key: a, content: two}]`), "replace", "-f", "-")
	w.wantContents("two", "kept")
	if got := w.head(w.alice).GetFinalizers(); !slices.Contains(got, v1alpha1.FinalizerArchive) {
		t.Errorf("after replace the finalizers are %q", got)
	}

	w.Environ = []string{"KUBE_EDITOR=sed -i.bak -e s/two/three/ -e s/kept/forged/"}
	_, warnings, err := w.Try("", "edit", "memories", "alice")
	if err != nil || !strings.Contains(warnings, "state is ignored") {
		t.Errorf("edit gave %v and the warnings %q", err, warnings)
	}
	w.wantContents("three", "kept")

	_, _, err = w.Try(stale, "replace", "-f", "-")
	w.wantRefusal(err, "Conflict")
	w.wantRefusal(w.tryApply(stale), "Conflict")
	w.wantContents("three", "kept")
}

func TestARefusedSpecNeverMakesForceDeleteTheObject(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`items: [{key: a, content: one}]`) + "---\n" + chatWith(`messages: [{role: user, content: hello}]`))
	uids := w.Run("get", "memories,transcripts", "-o", "jsonpath={..metadata.uid}")
	for manifest, want := range map[string]string{
		aliceWith(`items: [{key: a, content: " "}]`):                                     "spec.items[0].content: must not be blank",
		aliceWith(`items: [{key: a, content: 5}]`):                                       "spec.items[0].content: has the wrong type",
		aliceWith(`items: [{key: a, content: x, metdata: {}}]`):                          "spec.items[0].metdata: is not a known field",
		aliceWith(`items: [{key: immutable, content: x}, {key: immutable, content: z}]`): "is declared twice",
		aliceWith(`items: [{key: ` + strings.Repeat("k", 300) + `, content: x}]`):        "spec.items[0].key: is 300 bytes",
		aliceWith(`history: {limit: "3"}`):                                               "numbers and booleans without quotes",
		aliceWith(`history: {limit: -1}`):                                                "spec.history.limit",
		aliceWith(`contentContract: {key: absent, version: 1}`):                          `"absent-v1" does not exist`,
		chatWith(`messages: [{role: user, content: edited}]`):                            "spec.messages: may only grow",
		chatWith(``): "spec.messages: may only grow",
		chatWith(`messages: [{role: user, content: hello}, {role: bot, content: x}]`): "spec.messages[1].role",
	} {
		err := w.tryApply(manifest, "--force")
		w.wantRefusal(err, want)
		if _, said, _ := strings.Cut(err.Error(), "denied the request"); strings.Contains(said, "immutable") {
			t.Errorf("the refusal says immutable: %v", err)
		}
	}
	if got := w.Run("get", "memories,transcripts", "-o", "jsonpath={..metadata.uid}"); got != uids {
		t.Errorf("the UIDs went from %s to %s", uids, got)
	}
	w.wantContents("one")
}

func TestRequestsInAnAppliedManifestAreRefused(t *testing.T) {
	w := newWorld(t)
	manifest := aliceWith("") + "requests: [{changes: [{action: create, value: {content: again}}]}]\n"
	for _, exists := range []bool{false, true} {
		if exists {
			w.Apply(aliceWith(""))
		}
		for _, flags := range applyModes {
			w.wantRefusal(w.tryApply(manifest, flags...), "would run again on every apply")
		}
	}
	w.wantContents()
}

func TestDeclaringAnExistingKeyAdoptsItsItem(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	if err := w.patch(w.alice, `{"changes":[{"action":"create","key":"home","value":{"content":"Lyon"}}]}`); err != nil {
		t.Fatal(err)
	}
	id := w.items()[0].ID
	_, warnings, err := w.Try(aliceWith(`items: [{key: home, content: Paris}]`), "apply", "-f", "-")
	if err != nil || !strings.Contains(warnings, `key "home" now belongs to the manifest`) {
		t.Fatalf("apply gave %v and the warnings %q", err, warnings)
	}
	w.wantRefusal(w.patch(w.alice, fmt.Sprintf(`{"changes":[{"action":"delete","memoryId":%q}]}`, id)), "Declared")
	w.wantContents("Paris")
}

func TestDeclaredMessagesAreAppendedOnce(t *testing.T) {
	t.Parallel()
	for mode, flags := range applyModes {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			const call = `{"role":"assistant", "content":null,"n":1.0}`
			w.Apply(chatWith(`messages: [{role: user, content: a}]`), flags...)
			w.write(w.chat, v1alpha1.Request{Messages: []v1alpha1.Message{{Role: v1alpha1.RoleUser, Content: "b"}}})
			grown := chatWith(`messages: [{role: user, content: a}, {format: openai-chat, json: '` + call + `'}]`)
			w.Apply(grown, flags...)
			before := w.settle(w.chat).GetResourceVersion()
			w.Apply(grown, flags...)
			want := []v1alpha1.Message{{Role: "user", Content: "a"}, {Role: "user", Content: "b"}, {Format: v1alpha1.FormatOpenAIChat, JSON: call}}
			if got := w.messages(); !slices.Equal(got, want) || w.head(w.chat).GetResourceVersion() != before {
				t.Errorf("the messages are %+v, want %+v at resourceVersion %s", got, want, before)
			}
		})
	}
}

func TestGenerateNameAndLongNamesWork(t *testing.T) {
	w := newWorld(t)
	for _, metadata := range []string{"generateName: run-", "name: " + strings.Repeat("a", 62) + "." + strings.Repeat("b", 190)} {
		manifest := strings.Replace(aliceWith(""), "name: alice", metadata, 1)
		w.alice.Name = w.Pipe(manifest, "create", "-f", "-", "-o", "jsonpath={.metadata.name}")
		w.write(w.alice, creating(filler(30)...))
		if state := w.settle(w.alice).GetState(); state.Name != w.alice.Name || state.Root == "" {
			t.Errorf("the state of %s is %+v", w.alice.Name, state)
		}
		w.wantContents(filler(30)...)
	}
	w.awaitRecords(30, 30)
}

func TestADryRunStoresNothing(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`items: [{key: a, content: one}]`))
	if got := w.Apply(aliceWith(`items: [{key: a, content: two}]`), "--dry-run=server", "-o", "jsonpath={.state.sequence}"); got != "2" {
		t.Errorf("the dry run shows sequence %s", got)
	}
	w.wantContents("one")
}

func TestAHeadMadeByTheClientHasNoManagedFieldsUntilAManifestIsApplied(t *testing.T) {
	t.Parallel()
	for mode, flags := range applyModes {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			c, err := client.New(env.Config())
			if err == nil {
				_, err = client.EnsureMemories[struct{}](t.Context(), c, client.Ref{Namespace: w.namespace, Name: "alice"}, v1alpha1.MemoriesSpec{})
			}
			if err != nil {
				t.Fatal(err)
			}
			w.write(w.alice, creating("from an agent"))
			if entries := w.settle(w.alice).GetManagedFields(); len(entries) > 0 {
				t.Errorf("the head has managedFields, which slow each write: %v", entries)
			}

			manifest := aliceWith(`items: [{key: a, content: one}], history: {limit: 5}`)
			w.Apply(manifest, flags...)
			w.wantContents("from an agent", "one")
			before := w.settle(w.alice).GetResourceVersion()
			w.Apply(manifest, flags...)
			if after := w.head(w.alice).GetResourceVersion(); after != before {
				t.Errorf("an unchanged apply moved the resourceVersion from %s to %s", before, after)
			}
			w.Apply(aliceWith(`history: {limit: 5}`), flags...)
			w.wantContents("from an agent")
		})
	}
}

func TestAManifestStillAppliesAfterItsEntityIsCreatedFromADump(t *testing.T) {
	w := newWorld(t)
	manifest := aliceWith("items: [{key: a, content: one}]")
	w.Apply(manifest)
	dump := w.Run("get", "memories", "alice", "-o", "json")
	w.Run("delete", "memories", "alice")
	w.Pipe(dump, "create", "-f", "-")
	w.await(w.alice, v1alpha1.ConditionReady, metav1.ConditionTrue)
	w.Apply(aliceWith("items: [{key: a, content: two}]"))
	w.wantContents("two")
}
