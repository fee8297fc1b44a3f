package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestALiveViewWaitsForItsSourcesAndThenFollowsThem(t *testing.T) {
	w := newViewWorld(t)
	manifest := viewOf("next", `sources: [{`+promptSource+`}, {`+factsSource+`, select: {all: true}}, {`+chatSource+`, select: {last: 2}}],
  members: [{source: prompt, key: system}, {source: facts, key: b}]`)
	w.Apply(manifest)
	w.awaitUnready("next", "TargetNotFound", v1alpha1.ConditionReconciling, `no ConfigMap "persona"`)

	w.applyAll(personaWith("system: Be kind, unused: x"), aliceWith("items: [{key: a, content: A}, {key: b, content: B}]"), chatWith(""))
	w.awaitContents("next", "Be kind", "B", "A")
	w.say("1", "2", "3")
	w.changeKey(v1alpha1.ActionCreate, "c", "C")
	w.Apply(personaWith("system: Be brief"))
	before := w.awaitContents("next", "Be brief", "B", "A", "C", "2", "3")

	state := w.head(w.alice).GetState()
	if got, want := before.Status.Basis.Sources[1], (v1alpha1.SourceBasis{Name: "facts", ID: state.ID, Scope: "whole", Version: 3}); got != want {
		t.Errorf("the basis of facts is %+v, want %+v", got, want)
	}
	w.Apply(manifest)
	if after := w.view("next"); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("an unchanged apply wrote the View: %+v", after)
	}
}

func TestAViewNamesWhatIsMissingAndShowsNothingStale(t *testing.T) {
	w := newViewWorld(t)
	w.Apply(aliceWith("items: [{key: a, content: A}, {key: b, content: B}]"))
	id := w.head(w.alice).GetState().ID
	members := `members: [{source: facts, key: a}, {source: facts, key: b}]`
	w.applyAll(viewOf("loose", `sources: [{`+factsSource+`}], `+members),
		viewOf("pinned", `sources: [{name: facts, memories: {name: alice, id: "`+id+`"}}], `+members))
	w.awaitContents("pinned", "A", "B")

	w.Apply(aliceWith("items: [{key: a, content: A}]"))
	w.awaitUnready("pinned", "TargetNotFound", v1alpha1.ConditionReconciling, "spec.members[1]", `no entry "b"`)
	w.Run("label", "view", "pinned", "still=editable")
	w.Run("delete", "memories", "alice")
	w.awaitUnready("pinned", "TargetNotFound", v1alpha1.ConditionReconciling, `no Memories "alice"`)
	w.Apply(aliceWith("items: [{key: a, content: other A}, {key: b, content: other B}]"))
	w.awaitUnready("pinned", "BasisConflict", v1alpha1.ConditionStalled, `Memories "alice"`, id)
	w.awaitContents("loose", "other A", "other B")
}

func TestAOnceViewKeepsItsCaptureButNotDeletedText(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith(""), chatWith("messages: [{role: user, content: said}]"), personaWith("system: told"))
	for _, key := range []string{"updated", "deleted", "recreated"} {
		w.changeKey(v1alpha1.ActionCreate, key, key+" before")
	}
	spec := `mode: Once, sources: [{` + factsSource + `, select: {all: true}}, {` + chatSource + `, select: {all: true}}, {` + promptSource + `, select: {all: true}}]`
	w.Apply(viewOf("once", spec))
	w.awaitContents("once", "updated before", "deleted before", "recreated before", "said", "told")

	w.say("later")
	w.changeKey(v1alpha1.ActionUpdate, "updated", "after")
	w.write(w.alice,
		v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionDelete, Key: "deleted"}, {Action: v1alpha1.ActionDelete, Key: "recreated"}}},
		v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionCreate, Key: "recreated", Value: &v1alpha1.Value{Content: "anew"}}}})
	w.awaitContents("once", "updated before", "", "", "said", "told")
	w.awaitView("once", v1alpha1.ReasonErased, "2 of 5", `"deleted"`)

	w.Run("delete", "transcript/chat", "configmap/persona")
	w.awaitContents("once", "updated before", "", "", "", "")
	w.Apply(viewOf("once", `mode: Once, sources: [{`+factsSource+`, select: {all: true}}]`))
	w.awaitContents("once", "after", "anew")

	// A deletion raises the generation, but is no new spec.
	w.Run("patch", "view", "once", "--type=merge", `-p={"metadata":{"finalizers":["example.com/hold"]}}`)
	w.Run("delete", "view", "once", "--wait=false")
	w.awaitUnready("once", "TargetNotFound", v1alpha1.ConditionReconciling, "being deleted")
}

func TestTheLastAppliedAnnotationOfAViewKeepsNoEntry(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: marker-text}]"), viewOf("v", `sources: [{`+factsSource+`, select: {all: true}}]`))
	w.awaitContents("v", "marker-text")
	w.Apply(w.Run("get", "view", "v", "-o=yaml"))
	w.Environ = []string{"KUBE_EDITOR=sed -i.old s/Live/Once/"}
	w.Run("edit", "view", "v")
	w.Apply(aliceWith("items: []"))
	testenv.Eventually(t, func() error {
		if stored := w.Run("get", "views", "-o=yaml", "--show-managed-fields"); strings.Contains(stored, "marker-text") {
			return fmt.Errorf("the text is still in %s", stored)
		}
		return nil
	})
}

func TestAdmissionNamesWhatIsWrongWithAView(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: A}, {key: b, content: B}]"), chatWith(""))
	for spec, words := range map[string][]string{
		`sources: [{` + factsSource + `}], members: [{source: facts, key: nope}]`:         {"TargetNotFound", "spec.members[0]", `"nope"`},
		`sources: [{` + factsSource + `, keys: [a]}], members: [{source: facts, key: b}]`: {"not among the keys"},
		`sources: [{` + chatSource + `}], members: [{source: chat, key: 3}]`:              {"spec.members[0].key", "quote"},
		`sources: [{` + factsSource + `, select: {where: "self.content =="}}]`:            {"spec.sources[0].select.where", "not valid CEL"},
		`sources: [{` + factsSource + `}], mode: Inline`:                                  {"dry-run"},
	} {
		w.wantRefusal(w.tryApply(viewOf("bad", spec)), words...)
	}
}

func TestAViewOverTheSizeLimitSaysSoAndRecovers(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(chatWith(""), viewOf("big", `sources: [{`+chatSource+`, select: {all: true}}]`))
	// The API server encodes < as six bytes.
	for range 3 {
		w.say(strings.Repeat("<", 60_000))
	}
	w.awaitUnready("big", "TooLarge", v1alpha1.ConditionStalled, "are 1080", "1048576", "budget")
	_, err := w.tryInline(`sources: [{` + chatSource + `, select: {all: true}}]`)
	w.wantRefusal(err, "TooLarge", "are 1080")

	w.Apply(viewOf("big", `sources: [{`+chatSource+`, select: {last: 2}}]`))
	if count := w.awaitView("big", "Captured").Status.Count; count != 2 {
		t.Errorf("the View has %d entries, want 2", count)
	}
}

func TestAnInlineViewFiltersAndSearchesAndStoresNothing(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith(`items: [{key: few, content: few, metadata: {qty: 7}}, {key: many, content: many, metadata: {qty: 30}},
  {key: bare, content: 仓库周五盘点库存}, {key: marker, content: zanzibar}]`),
		chatWith(`messages: [{role: user, content: hello}, {format: openai-chat, json: '{"role":"user","content":[{"type":"text","text":"see"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},{"type":"text","text":"thanks"}]}'}]`),
		personaWith("a: copper pipe, b: brass tap"))
	for i := range 5 {
		w.write(w.alice, creating(strings.Split(strings.Repeat(fmt.Sprint("steel valve ", i, ","), 10), ",")[:10]...))
	}
	w.write(w.alice, creating("brass valve"))
	facts := func(selection string) []string {
		return entryContents(w.inline(`sources: [{` + factsSource + `, select: {` + selection + `}}]`))
	}

	w.wantStrings(facts(`where: "self.metadata.qty > 12"`), "many")
	w.wantStrings(facts(`search: {query: 盘点}`), "仓库周五盘点库存")
	w.wantStrings(facts(`search: {query: brass valve, limit: 3}`), "brass valve", "steel valve 0", "steel valve 0")
	w.wantStrings(facts(`search: {query: brass valve, limit: 1}, where: "self.content.endsWith('4')"`), "steel valve 4")
	w.wantStrings(facts(`search: {query: zanzibar}`), "zanzibar")
	w.Run("patch", "memories", "alice", "--type=json", `-p=[{"op":"remove","path":"/spec/items/3"}]`)
	w.wantStrings(facts(`search: {query: zanzibar}`))

	found := w.inline(`sources: [{` + chatSource + `, select: {search: {query: thanks, limit: 1}}}, {` + promptSource + `, select: {search: {query: brass}}}]`).Entries
	if len(found) != 2 || found[0].Key != "1" || found[0].Score == "" || found[1].Content != "brass tap" {
		t.Errorf("the hits are %+v, want message 1 and the brass tap", found)
	}
	if stored := w.Run("get", "views", "-o=name"); stored != "" {
		t.Errorf("Inline stored %s", stored)
	}
}

func TestAnExpensiveFilterIsStopped(t *testing.T) {
	w := newViewWorld(t)
	w.Apply(aliceWith(""))
	w.write(w.alice, creating(filler(200)...))
	const digits = "[0,1,2,3,4,5,6,7,8,9]"
	for name, depth := range map[string]int{"each": 9, "together": 4} {
		spec := `sources: [{` + factsSource + `, select: {where: "` + strings.Repeat(digits+".all(x, ", depth) + "x >= 0" + strings.Repeat(")", depth) + `"}}]`
		_, err := w.tryInline(spec)
		w.wantRefusal(err, "spec.sources[0].select.where", "too expensive")
		w.Apply(viewOf(name, spec))
		w.awaitUnready(name, "Invalid", v1alpha1.ConditionStalled, "too expensive")
	}
}
