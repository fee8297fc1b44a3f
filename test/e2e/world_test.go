package e2e_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// world is one test's namespace. It reads content straight from heads and Pages.
type world struct {
	*testenv.Kubectl
	t         *testing.T
	namespace string
	store     *storage.Store
	// alice is a Memories and chat a Transcript, once the test has created them.
	alice, chat storage.Ref
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return serialWorld(t)
}

// serialWorld is newWorld for a test that must have the cluster to itself.
func serialWorld(t *testing.T) *world {
	t.Helper()
	namespace := env.Namespace(t)
	s := storage.New(testenv.API(t, env.Config()), 16<<20)
	return &world{
		Kubectl: env.Kubectl(t, namespace), t: t, namespace: namespace, store: s,
		alice: storage.Ref{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: "alice"},
		chat:  storage.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: "chat"},
	}
}

func manifestOf(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: mnemo.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func aliceWith(spec string) string { return manifestOf("Memories", "alice", spec) }
func chatWith(spec string) string  { return manifestOf("Transcript", "chat", spec) }

func (w *world) head(ref storage.Ref) v1alpha1.Head {
	w.t.Helper()
	head, err := w.store.Head(w.t.Context(), ref)
	if err != nil {
		w.t.Fatal(err)
	}
	return head
}

// await waits for a condition and returns its message.
func (w *world) await(ref storage.Ref, kind string, status metav1.ConditionStatus) (message string) {
	w.t.Helper()
	testenv.Eventually(w.t, func() error {
		conditions := w.head(ref).GetStatus().Conditions
		if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == status {
			message = c.Message
			return nil
		}
		return fmt.Errorf("%s is not %s in %v", kind, status, conditions)
	})
	return message
}

// settle waits until the manager has nothing left to write to the head.
func (w *world) settle(ref storage.Ref) v1alpha1.Head {
	w.t.Helper()
	w.await(ref, v1alpha1.ConditionReady, metav1.ConditionTrue)
	testenv.Eventually(w.t, func() error {
		if journal.NeedsFold(w.head(ref).GetState(), 0) {
			return errors.New("the journal is not folded")
		}
		return nil
	})
	return w.head(ref)
}

// write sends requests as one patch, and waits out a full journal.
func (w *world) write(ref storage.Ref, requests ...v1alpha1.Request) (head v1alpha1.Head) {
	w.t.Helper()
	testenv.Eventually(w.t, func() (err error) {
		head, err = w.store.Patch(w.t.Context(), ref, "", requests)
		if err != nil && !refusal.Is(err, v1alpha1.ReasonBusy) {
			w.t.Fatal(err)
		}
		return err
	})
	return head
}

// patch sends requests, written as JSON, with kubectl.
func (w *world) patch(ref storage.Ref, requests string) error {
	_, _, err := w.Try(`[{"op":"add","path":"/requests","value":[`+requests+`]}]`,
		"patch", ref.Kind.Resource(), ref.Name, "--type=json", "--patch-file=/dev/stdin")
	return err
}

func (w *world) tryApply(manifest string, flags ...string) error {
	_, _, err := w.Try(manifest, append([]string{"apply", "-f", "-"}, flags...)...)
	return err
}

func (w *world) read(ref storage.Ref, read func(*storage.Snapshot) error) error {
	return journal.Reread(func() error {
		head, err := w.store.Head(w.t.Context(), ref)
		if err != nil {
			return err
		}
		if err := journal.CheckUsable(head.GetState()); err != nil {
			return err
		}
		return read(w.store.Snapshot(head))
	})
}

// items are alice's, in creation order.
func (w *world) items() (items []memories.Item) {
	w.t.Helper()
	err := w.read(w.alice, func(s *storage.Snapshot) error {
		items = nil
		for item, err := range s.Items(w.t.Context()) {
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		return nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
	slices.SortFunc(items, func(a, b memories.Item) int { return cmp.Compare(a.CreatedSequence, b.CreatedSequence) })
	return items
}

func (w *world) messages() (messages []v1alpha1.Message) {
	w.t.Helper()
	err := w.read(w.chat, func(s *storage.Snapshot) error {
		messages = nil
		for m, err := range s.Messages(w.t.Context(), 0, s.State.Count) {
			if err != nil {
				return err
			}
			messages = append(messages, m.Message)
		}
		return nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
	return messages
}

func (w *world) wantContents(want ...string) {
	w.t.Helper()
	var got []string
	for _, item := range w.items() {
		got = append(got, item.Value.Content)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the items are %.200q, want %.200q", got, want)
	}
}

func (w *world) wantRefusal(err error, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			w.t.Fatalf("got %.600v, want a refusal that says %q", err, word)
		}
	}
}

func (w *world) list(list ctrlclient.ObjectList) {
	w.t.Helper()
	if err := env.Client.List(w.t.Context(), list, ctrlclient.InNamespace(w.namespace)); err != nil {
		w.t.Fatal(err)
	}
}

// awaitRecords waits until exactly the commits that reached these sequences have Records.
func (w *world) awaitRecords(sequences ...int64) []v1alpha1.Record {
	w.t.Helper()
	var list v1alpha1.RecordList
	testenv.Eventually(w.t, func() error {
		list = v1alpha1.RecordList{}
		w.list(&list)
		if !slices.EqualFunc(list.Items, sequences, func(r v1alpha1.Record, sequence int64) bool { return r.Spec.Sequence == sequence }) {
			return fmt.Errorf("there are %d Records, want those of %v", len(list.Items), sequences)
		}
		return nil
	})
	return list.Items
}

func creating(contents ...string) v1alpha1.Request {
	var request v1alpha1.Request
	for _, content := range contents {
		request.Changes = append(request.Changes, v1alpha1.Change{Action: v1alpha1.ActionCreate, Value: &v1alpha1.Value{Content: content}})
	}
	return request
}

func filler(count int) []string {
	contents := make([]string, count)
	for i := range contents {
		contents[i] = fmt.Sprintf("%d %s", i, strings.Repeat("filler ", 30))
	}
	return contents
}
