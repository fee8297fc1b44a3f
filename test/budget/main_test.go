// Package budget_test shows that no tenant can fill etcd, or use up the others' share of it.
// The budget is the whole cluster's, so its tests are not parallel.
package budget_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

// A tenant is a namespace with the Memories alice.
type tenant struct {
	*testing.T
	env       *testenv.Env
	kubectl   *testenv.Kubectl
	namespace string
	store     *storage.Store
}

func newTenant(t *testing.T, env *testenv.Env) *tenant {
	t.Helper()
	n := &tenant{T: t, env: env, namespace: env.Namespace(t)}
	n.kubectl = env.Kubectl(t, n.namespace)
	n.store = storage.New(testenv.API(t, env.Config()), 1<<20)
	n.must(n.create("alice"))
	return n
}

func (n *tenant) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *tenant) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.namespace, Name: name}
}

func (n *tenant) create(name string) error {
	return n.env.Client.Create(n.Context(), &v1alpha1.Memories{ObjectMeta: n.named(name)})
}

func (n *tenant) send(name string, request v1alpha1.Request) error {
	_, err := n.store.Patch(n.Context(), storage.Ref{Kind: v1alpha1.KindMemories, Namespace: n.namespace, Name: name}, "", []v1alpha1.Request{request})
	return err
}

// write waits out a full journal.
func (n *tenant) write(request v1alpha1.Request) {
	n.Helper()
	testenv.Eventually(n, func() error {
		err := n.send("alice", request)
		if !refusal.Is(err, v1alpha1.ReasonBusy) {
			n.must(err)
		}
		return err
	})
}

// repeatUntil calls write, with the number of its successes so far, until it is refused with a reason that names a flag.
func (n *tenant) repeatUntil(reason v1alpha1.Reason, flag string, write func(i int) error) (successes int) {
	n.Helper()
	testenv.Eventually(n, func() error {
		err := storage.Refused(write(successes))
		switch {
		case err == nil:
			successes++
			return fmt.Errorf("%d writes went through", successes)
		case refusal.Is(err, reason) && strings.Contains(err.Error(), "that "+flag+" allows"):
			return nil
		case !refusal.Is(err, v1alpha1.ReasonBusy):
			n.Fatal(err)
		}
		return err
	})
	return successes
}

func (n *tenant) awaitErased(text string) {
	n.Helper()
	testenv.Eventually(n, func() error {
		if strings.Contains(n.kubectl.Run("get", "memories,pages,records,views", "-o", "json"), text) {
			return errors.New("the deleted text is still stored")
		}
		return nil
	})
}

// liveView shows all of a Memories.
func (n *tenant) liveView(name, memories string) *v1alpha1.View {
	return &v1alpha1.View{ObjectMeta: n.named(name), Spec: v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{
		{Name: "all", Memories: &v1alpha1.SourceReference{Name: memories}, Select: &v1alpha1.Select{All: true}},
	}}}
}

func change(action v1alpha1.Action, key, content string) v1alpha1.Request {
	c := v1alpha1.Change{Action: action, Key: key}
	if content != "" {
		c.Value = &v1alpha1.Value{Content: content}
	}
	return v1alpha1.Request{Changes: []v1alpha1.Change{c}}
}

// text is about this many KiB, and differs with i.
func text(kib, i int) string { return fmt.Sprint(i) + strings.Repeat(" and", kib<<8) }
