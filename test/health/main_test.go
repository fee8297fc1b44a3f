// Package health_test shows how Mnemo reports trouble and recovers from it: quotas, damage, restarts, metrics and Events.
// Its tests that restart the manager or read the process's metrics are not parallel.
package health_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const maxEntityBytes = 1 << 20

var env testenv.Env

func TestMain(m *testing.M) {
	env.Main(m, func(o *testenv.Options) {
		address, err := controlplane.FreeAddress(context.Background())
		if err != nil {
			panic(err)
		}
		o.Manager.MetricsAddress, o.Manager.MaxEntityBytes = address, maxEntityBytes
	})
}

// site is one test's namespace, with the Memories alice and the Transcript chat.
type site struct {
	*testing.T
	kubectl     *testenv.Kubectl
	namespace   string
	store       *storage.Store
	alice, chat storage.Ref
}

func newSite(t *testing.T) *site {
	t.Helper()
	namespace := env.Namespace(t)
	s := &site{
		T: t, kubectl: env.Kubectl(t, namespace), namespace: namespace,
		alice: storage.Ref{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: "alice"},
		chat:  storage.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: "chat"},
	}
	s.store = storage.New(testenv.API(t, env.Config()), 1<<20)
	s.must(errors.Join(
		env.Client.Create(t.Context(), &v1alpha1.Memories{ObjectMeta: s.named("alice")}),
		env.Client.Create(t.Context(), &v1alpha1.Transcript{ObjectMeta: s.named("chat")})))
	s.await(s.alice, v1alpha1.ConditionReady, "Serving")
	return s
}

func (s *site) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// client has an empty cache.
func (s *site) client() *client.Client {
	c, err := client.New(env.Config())
	s.must(err)
	return c
}

func (s *site) memories() *client.Memories[any] {
	m, err := client.OpenMemories[any](s.Context(), s.client(), client.Ref{Namespace: s.namespace, Name: "alice"})
	s.must(err)
	return m
}

func (s *site) wantItems(count int) {
	s.Helper()
	if snapshot, err := s.memories().Snapshot(s.Context()); err != nil || len(snapshot.Items) != count {
		s.Fatalf("read %d items and the error %v, want %d", len(snapshot.Items), err, count)
	}
}

func (s *site) head(ref storage.Ref) v1alpha1.Head {
	s.Helper()
	head, err := s.store.Head(s.Context(), ref)
	s.must(err)
	return head
}

func (s *site) try(ref storage.Ref, requests ...v1alpha1.Request) error {
	_, err := s.store.Patch(s.Context(), ref, "", requests)
	return err
}

// write waits out a full journal.
func (s *site) write(ref storage.Ref, requests ...v1alpha1.Request) {
	s.Helper()
	testenv.Eventually(s, func() error {
		err := s.try(ref, requests...)
		if !refusal.Is(err, v1alpha1.ReasonBusy) {
			s.must(err)
		}
		return err
	})
}

func (s *site) awaitFold(ref storage.Ref) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if journal.NeedsFold(s.head(ref).GetState(), 0) {
			return errors.New("the journal is not folded")
		}
		return nil
	})
}

// await waits until a condition has a reason, and returns its message.
func (s *site) await(ref storage.Ref, kind, reason string) (message string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		conditions := s.head(ref).GetStatus().Conditions
		if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Reason == reason {
			message = c.Message
			return nil
		}
		return fmt.Errorf("%s is not %s in %v", kind, reason, conditions)
	})
	return message
}

// awaitCommand waits until a MemoryApply's Ready condition has a reason, and returns its message.
func (s *site) awaitCommand(name, reason string) (message string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		var command v1alpha1.MemoryApply
		s.must(env.Client.Get(s.Context(), types.NamespacedName{Namespace: s.namespace, Name: name}, &command))
		if c := meta.FindStatusCondition(command.Status.Conditions, v1alpha1.ConditionReady); c != nil && c.Reason == reason {
			message = c.Message
			return nil
		}
		return fmt.Errorf("%s is not %s: %v", name, reason, command.Status.Conditions)
	})
	return message
}

func (s *site) command(name string, request v1alpha1.Request) {
	s.Helper()
	s.must(env.Client.Create(s.Context(), &v1alpha1.MemoryApply{ObjectMeta: s.named(name), Spec: v1alpha1.MemoryApplySpec{Memories: "alice", Changes: request.Changes}}))
}

func (s *site) wantRefusal(err error, reason v1alpha1.Reason, words ...string) {
	s.Helper()
	if !refusal.Is(err, reason) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		s.Fatalf("got %.600v, want %s with %q", err, reason, words)
	}
}

// marker is in all content, and must show in no metric, Event or log.
const marker = "confidential"

func text(kib int) string { return marker + strings.Repeat(" and", kib<<8) }

func creating(key string, kib int) v1alpha1.Request {
	return v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionCreate, Key: key, Value: &v1alpha1.Value{Content: text(kib)}}}}
}

func deleting(key string) v1alpha1.Request {
	return v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionDelete, Key: key}}}
}
