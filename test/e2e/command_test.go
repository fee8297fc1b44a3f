package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func applyOf(name, spec string) string {
	return "---\n" + manifestOf("MemoryApply", name, "memories: alice, "+spec)
}

func remembering(name, content string) string {
	return applyOf(name, fmt.Sprintf("changes: [{action: create, value: {content: %q}}]", content))
}

func (w *world) newApply(name string, request v1alpha1.Request) *v1alpha1.MemoryApply {
	return &v1alpha1.MemoryApply{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: name},
		Spec:       v1alpha1.MemoryApplySpec{Memories: "alice", Changes: request.Changes},
	}
}

// awaitApply waits until a MemoryApply's Ready condition has a reason, and returns it with that condition's message.
func (w *world) awaitApply(name, reason string) (command *v1alpha1.MemoryApply, message string) {
	w.t.Helper()
	testenv.Eventually(w.t, func() error {
		command = &v1alpha1.MemoryApply{}
		if err := env.Client.Get(w.t.Context(), ctrlclient.ObjectKey{Namespace: w.namespace, Name: name}, command); err != nil {
			return err
		}
		if ready := meta.FindStatusCondition(command.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == reason {
			message = ready.Message
			return nil
		}
		return fmt.Errorf("%s is not %s: %+v", name, reason, command.Status)
	})
	return command, message
}

// loseOutcome leaves a finished command as a manager does that dies between the commit and the status write.
func (w *world) loseOutcome(command *v1alpha1.MemoryApply) {
	w.t.Helper()
	patch := ctrlclient.RawPatch(types.MergePatchType, []byte(`{"status":{"conditions":null,"receipt":null,"finishedAt":null}}`))
	if err := env.Client.Status().Patch(w.t.Context(), command.DeepCopy(), patch); err != nil {
		w.t.Fatal(err)
	}
}

func TestAWriteOnlyAgentWritesInItsOwnNameAndOnlyWhereItMay(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(`items: [{key: private-key, content: private text}]`))
	group := []string{v1alpha1.GroupVersion.Group}
	agent := env.KubectlFor(t, w.namespace, env.User(t, w.namespace, "agent",
		rbacv1.PolicyRule{APIGroups: group, Resources: []string{"memories"}, ResourceNames: []string{"alice"}, Verbs: []string{"apply"}},
		rbacv1.PolicyRule{APIGroups: group, Resources: []string{"memoryapplies"}, Verbs: []string{"create", "get", "list", "watch"}}))

	agent.Apply(remembering("tea", "likes tea"))
	agent.Run("wait", "--for=condition=Ready", "--timeout=90s", "memoryapply/tea")
	command, _ := w.awaitApply("tea", "Committed")
	items := w.items()
	if receipt := command.Status.Receipt; receipt.Sequence != 2 || len(receipt.Changes) != 1 || receipt.Changes[0].MemoryID != items[1].ID {
		t.Errorf("the receipt is %+v", receipt)
	}
	if record := w.awaitRecords(1, 2)[1].Spec; record.User != "agent" || record.Origin != nil {
		t.Errorf("the Record names %q and the origin %v", record.User, record.Origin)
	}

	_, _, err := agent.Try(manifestOf("MemoryApply", "elsewhere", "memories: bob"), "create", "-f", "-")
	w.wantRefusal(err, "Forbidden", `"apply"`, `"bob"`)

	agent.Apply(applyOf("probe", "changes: [{action: delete, memoryId: "+items[0].ID+"}]"))
	agent.Run("wait", "--for=condition=Stalled", "--timeout=90s", "memoryapply/probe")
	if shown := agent.Run("get", "memoryapplies", "-o", "yaml"); strings.Contains(shown, "private") || !strings.Contains(shown, "Declared") {
		t.Errorf("the agent sees:\n%s", shown)
	}
}

func TestTheCreatorAndSpecOfACommandCannotChange(t *testing.T) {
	w := newWorld(t)
	manifest := remembering("tea", "likes tea")
	creator := env.KubectlFor(t, w.namespace, env.User(t, w.namespace, "creator"))
	env.Bind(t, w.namespace, "creator", "mnemo-agent")
	creator.Pipe(manifest, "create", "-f", "-")
	waiting, _ := w.awaitApply("tea", "TargetNotFound")

	forged := manifest + "admission: {user: forged, operation: {contextId: a, position: b}}\n"
	w.Pipe(manifest, "replace", "-f", "-")
	w.Pipe(forged, "replace", "-f", "-")
	// The replace made its field manager the owner of admission, so a server-side apply has to force it.
	for _, flags := range [][]string{{"--server-side", "--force-conflicts"}, nil} {
		w.Apply(forged, flags...)
		w.Apply(manifest, flags...)
	}
	w.wantRefusal(w.tryApply(remembering("tea", "likes coffee"), "--force"), "BadRequest", "spec: cannot be changed")

	w.Apply(aliceWith(""))
	done, _ := w.awaitApply("tea", "Committed")
	if done.UID != waiting.UID || done.Generation != 1 || *done.Admission != *waiting.Admission {
		t.Errorf("the command became %+v", done)
	}
	if user := w.awaitRecords(1)[0].Spec.User; user != "creator" {
		t.Errorf("the Record names %q", user)
	}
	w.wantContents("likes tea")

	creator.Pipe(strings.Replace(forged, "name: tea", "name: other", 1), "create", "-f", "-")
	if other, _ := w.awaitApply("other", "Copy"); other.Admission.User != "creator" {
		t.Errorf("a command was created in the name of %q", other.Admission.User)
	}
}

func TestCommandsRunInTheOrderOfTheirCreation(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"exists", "comes later"} {
		t.Run(target, func(t *testing.T) {
			w := newWorld(t)
			var file, want, got []string
			for i := 1; i <= 12; i++ {
				want = append(want, strconv.Itoa(i))
				file = append(file, manifestOf("TranscriptAppend", fmt.Sprint("m", 13-i), fmt.Sprintf(`transcript: chat, messages: [{role: user, content: "%d"}]`, i)))
			}
			if target == "exists" {
				w.Apply(chatWith(""))
			}
			w.Apply(strings.Join(file, "---\n"))
			w.Run("label", "transcriptappends", "m12", "m7", "edited=later")
			w.Apply(chatWith(""))
			w.Run("wait", "--for=condition=Ready", "--timeout=90s", "transcriptappends", "--all")
			for _, m := range w.messages() {
				got = append(got, m.Content)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the messages are %q", got)
			}
			if receipt := w.Run("get", "transcriptappend", "m1", "-o", "jsonpath={.status.receipt.start}+{.status.receipt.count}"); receipt != "11+1" {
				t.Errorf("the last receipt has start+count %s", receipt)
			}
		})
	}
}

func TestPendingCommandsShareWritesAndARefusedOneStopsNoOther(t *testing.T) {
	w := newWorld(t)
	w.Apply(applyOf("a", `changes: [{action: create, key: pump, value: {content: one}}]`) +
		applyOf("b", `changes: [{action: update, key: pump, value: {content: two}}]`) +
		applyOf("c", `changes: [{action: create, value: {content: half}}, {action: delete, key: pmup}]`) +
		remembering("d", "three") + remembering("e", "four"))
	if _, message := w.awaitApply("e", "TargetNotFound"); !strings.Contains(message, `waiting for Memories "alice"`) {
		t.Errorf("a waiting command says %q", message)
	}
	cancelled := w.newApply("cancelled", creating("never"))
	cancelled.Finalizers = []string{"example.com/keep"}
	if err := errors.Join(env.Client.Create(t.Context(), cancelled), env.Client.Delete(t.Context(), cancelled)); err != nil {
		t.Fatal(err)
	}
	w.Apply(remembering("f", "five") + "---\n" + aliceWith(""))
	w.awaitApply("f", "Committed")
	w.wantContents("two", "three", "four", "five")
	refused, message := w.awaitApply("c", "TargetNotFound")
	if !meta.IsStatusConditionTrue(refused.Status.Conditions, v1alpha1.ConditionStalled) || !strings.HasPrefix(message, "spec.changes[1].key: ") {
		t.Errorf("the refused command has the status %+v", refused.Status)
	}
	// The commits of one write have one time.
	if r := w.awaitRecords(1, 2, 3, 4, 5); !r[0].Spec.Time.Equal(r[1].Spec.Time) || !r[2].Spec.Time.Equal(r[3].Spec.Time) {
		t.Errorf("four commands took more than two writes: %+v", r)
	}
}

func TestCommandsTooLargeForOneWriteAllRun(t *testing.T) {
	w := newWorld(t)
	var want []string
	for i := range 3 {
		want = append(want, strings.Repeat(strconv.Itoa(i), 300<<10))
		if err := env.Client.Create(t.Context(), w.newApply(fmt.Sprint("large-", i), creating(want[i]))); err != nil {
			t.Fatal(err)
		}
	}
	w.wantRefusal(env.Client.Create(t.Context(), w.newApply("huge", creating(strings.Repeat("<", 90<<10)))), "TooLarge", "524288")
	w.Apply(aliceWith(""))
	w.awaitApply("large-2", "Committed")
	w.wantContents(want...)
}

func TestACommandRunsOnceAndNeverOnANamesake(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith("") + remembering("tea", "likes tea") + applyOf("early", `changes: [{action: delete, key: pump}]`))
	first, _ := w.awaitApply("tea", "Committed")
	w.awaitApply("early", "TargetNotFound")
	w.loseOutcome(first)
	if again, _ := w.awaitApply("tea", "Committed"); again.Status.Receipt.Changes[0] != first.Status.Receipt.Changes[0] {
		t.Errorf("the receipt became %+v", again.Status.Receipt)
	}
	w.Apply(applyOf("pump", `changes: [{action: create, key: pump, value: {content: stays}}]`) + remembering("after", "after"))
	w.awaitApply("after", "Committed")
	w.wantContents("likes tea", "stays", "after")

	w.Run("delete", "memories", "alice")
	w.loseOutcome(first)
	w.Apply(aliceWith("") + remembering("new", "new"))
	w.awaitApply("new", "Committed")
	w.awaitApply("tea", "BasisConflict")
	w.wantContents("new")
}

func TestAnExpiredCommandsNameReplaysItsRequestAndRefusesAnother(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith("") + applyOf("tea", `ttlSecondsAfterFinished: 1, changes: [{action: create, value: {content: likes tea}}]`) +
		applyOf("kept", `ttlSecondsAfterFinished: 3600`))
	testenv.Eventually(t, func() error {
		if err := env.Client.Get(t.Context(), ctrlclient.ObjectKey{Namespace: w.namespace, Name: "tea"}, &v1alpha1.MemoryApply{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the command has not expired: %w", err)
		}
		return nil
	})
	w.awaitApply("kept", "Committed")
	w.Apply(remembering("tea", "likes tea"))
	w.awaitApply("tea", "Committed")
	w.Run("delete", "memoryapply", "tea")
	w.Apply(remembering("tea", "likes coffee"))
	if _, message := w.awaitApply("tea", "OperationConflict"); !strings.Contains(message, "use a new name") {
		t.Errorf("the conflict says %q", message)
	}
	w.wantContents("likes tea")
}

func TestEachCommandWithAGeneratedNameRunsAndItsBackupDoesNot(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith("") + applyOf("early", `changes: [{action: delete, key: pump}]`) +
		applyOf("pump", `changes: [{action: create, key: pump, value: {content: stays}}]`))
	generated := strings.Replace(remembering("tea-", "likes tea"), "name:", "generateName:", 1)
	names := strings.Fields(w.Pipe(generated+generated, "create", "-f", "-", "-o", "jsonpath={.metadata.name} "))
	before, _ := w.awaitApply(names[1], "Committed")

	var backup v1alpha1.MemoryApplyList
	if err := json.Unmarshal([]byte(w.Run("get", "memoryapplies", "-o", "json")), &backup); err != nil {
		t.Fatal(err)
	}
	w.Run("delete", "memoryapplies", "--all")
	restorer := testenv.ClientFor(t, env.User(t, w.namespace, "restorer"))
	env.Bind(t, w.namespace, "restorer", "mnemo-restorer")
	w.wantRefusal(restorer.Create(t.Context(), w.newApply("fresh", creating("new"))), `"apply"`)
	for _, command := range slices.Backward(backup.Items) {
		command.ResourceVersion, command.Status = "", v1alpha1.CommandStatus{}
		if err := restorer.Create(t.Context(), &command); err != nil {
			t.Fatal(err)
		}
	}
	w.awaitApply("early", "Copy")
	if after, _ := w.awaitApply(names[1], "Committed"); after.Status.Receipt.Sequence != before.Status.Receipt.Sequence {
		t.Errorf("the receipt became %+v", after.Status.Receipt)
	}
	w.wantContents("stays", "likes tea", "likes tea")
}

func TestACommandKeepsItsValueExactlyOrIsRefused(t *testing.T) {
	w := newWorld(t)
	const metadata = `{"gone":null,"ref":1234567890123456789,"tags":["nuts, bolts","a|b"]}`
	holding := func(name, value string) string { return applyOf(name, "changes: [{action: create, value: "+value+"}]") }
	plain := `{content: text, metadata: ` + metadata + `}`
	w.Apply(aliceWith(""))
	w.wantRefusal(w.tryApply(holding("altered", plain)), "spec.changes[0].value", "a null", "json:")
	w.wantRefusal(w.tryApply(holding("altered", `{content: text, metadata: null}`)), "spec.changes[0].value", "a null", "json:")
	w.wantRefusal(w.tryApply(holding("unprintable", `{content: "a\u007f"}`)), "U+007F", "json:")
	w.wantRefusal(w.tryApply(manifestOf("TranscriptAppend", "unprintable", `transcript: chat, messages: [{role: user, content: "a\u009f"}]`)), "spec.messages[0]", "json")
	w.wantRefusal(w.tryApply(applyOf("misspelt", "expectd: {id: x}"), "--validate=false"), "spec.expectd")

	w.Pipe(holding("created", plain), "create", "-f", "-")
	w.Apply(holding("server-side", plain), "--server-side")
	for range 2 {
		w.Apply(holding("client-side", `{content: text, metadata: {ref: 1234567890123456789}}`) +
			holding("text", `{json: '{"content":"a\u007f","metadata":`+metadata+`}'}`))
	}
	w.awaitApply("text", "Committed")
	w.wantContents("text", "text", "text", "a\x7f")
	for i, want := range []string{metadata, metadata, `{"ref":1234567890123456789}`, metadata} {
		if got := string(w.items()[i].Value.Metadata); got != want {
			t.Errorf("item %d has the metadata %s", i, got)
		}
	}
	w.Run("get", "memoryapplies", "-o", "yaml")
}
