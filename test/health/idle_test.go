package health_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func saying(kib int) v1alpha1.Request {
	return v1alpha1.Request{Messages: []v1alpha1.Message{{Role: v1alpha1.RoleUser, Content: text(kib)}}}
}

func (s *site) limitHistory(limit int) {
	s.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"history":{"limit":%d}}}`, limit))
}

// awaitCensus puts the clock forward until the manager has counted the Pages and Records once more.
func (m *observedManager) awaitCensus(t *testing.T, step time.Duration) {
	t.Helper()
	const census = "Counted Pages and Records"
	before := strings.Count(m.env.ManagerLog(t), census)
	m.hurry(t, step, func() error {
		if strings.Count(m.env.ManagerLog(t), census) == before {
			return errors.New("there has been no census")
		}
		return nil
	})
}

func TestAnIdleEntityIsFoldedAndCostsANewLeaderNoRequest(t *testing.T) {
	testenv.Slow(t)
	m := observeManager(t, &env)
	idle, busy := newSite(t), newSite(t)
	idle.limitHistory(2)
	idle.write(idle.alice, withSecret(v1alpha1.ActionCreate), creating("", 0), deleting("secret"))
	idle.awaitFold(idle.alice)
	idle.write(idle.alice, creating("", 0))
	idle.write(idle.chat, saying(0), saying(0), saying(0))
	idle.awaitRecords(5, 3)

	version := idle.head(idle.chat).GetResourceVersion()
	m.clock.Step(30 * time.Second)
	busy.writeAndFold()
	if idle.head(idle.chat).GetResourceVersion() != version {
		t.Error("the head moved after only half a minute of quiet")
	}
	m.hurry(t, 30*time.Second, func() error { return errors.Join(idle.checkSettled(idle.alice), idle.checkSettled(idle.chat)) })

	m.restart(t)
	busy.writeAndFold()
	m.awaitCensus(t, 5*time.Minute)
	busy.writeAndFold(withSecret(v1alpha1.ActionCreate), deleting("secret"))
	busy.awaitErased()
	if sent := m.sent(idle.namespace); len(sent) > 0 {
		t.Errorf("the new leader sent %d requests for idle entities: %q", len(sent), sent)
	}

	// A settled entity wakes for a change of its settings, and for a delete.
	idle.limitHistory(1)
	idle.awaitRecords(4, 3)
	idle.writeAndFold(withSecret(v1alpha1.ActionCreate))
	idle.write(idle.alice, deleting("secret"))
	idle.awaitErased()
}

func TestPruningAndErasureReadOnlyTheRecordsThatTheyChange(t *testing.T) {
	testenv.Slow(t)
	const limit = 20
	m := observeManager(t, &env)
	s := newSite(t)
	s.limitHistory(limit)
	for range limit {
		s.write(s.alice, creating("", 0))
	}
	m.restart(t)
	// The first census may have the Records listed, and the next is hours away.
	m.awaitCensus(t, 5*time.Minute)
	s.writeAndFold()
	s.awaitRecords(limit, limit+1)

	m.forgetRequests()
	s.writeAndFold(withSecret(v1alpha1.ActionCreate))
	s.awaitRecords(limit, limit+3)
	s.write(s.alice, deleting("secret"))
	s.awaitErased()
	s.awaitRecords(limit, limit+4)
	m.clock.Step(20 * time.Minute)
	s.writeAndFold()
	s.awaitRecords(limit, limit+5)
	lists, reads := m.sent("GET .*"+s.namespace+"/records$"), m.sent("GET .*"+s.namespace+"/records/")
	if len(lists) > 0 || len(reads) > limit/4 {
		t.Errorf("three prunes and an erasure listed Records %d times and read %d", len(lists), len(reads))
	}
}

func TestTheCensusFindsWhatNoHeadShows(t *testing.T) {
	testenv.Slow(t)
	m := observeManager(t, &env)
	killed, damaged, late := newSite(t), newSite(t), newSite(t)
	killed.writeAndFold()
	leftovers := append(asObjects(killed.storedPages()), asObjects(killed.storedRecords())...)
	killed.kubectl.Run("delete", "memories", "alice")
	// A namesake has another id, and does not own the leftovers.
	killed.recreate(append(leftovers, &v1alpha1.Memories{ObjectMeta: killed.named("alice")})...)
	killed.recreate(&v1alpha1.Record{ObjectMeta: killed.named("custom"), Spec: v1alpha1.RecordSpec{Type: v1alpha1.RecordCustom}})

	root := damaged.writeAndFold()
	late.writeAndFold(withSecret(v1alpha1.ActionCreate))
	unerased := late.storedRecords()[0]
	late.limitHistory(1)
	late.write(late.alice, deleting("secret"))
	late.awaitErased()

	m.awaitCensus(t, 5*time.Minute)
	m.hurry(t, time.Minute, func() error { return errors.Join(damaged.checkSettled(damaged.alice), late.checkSettled(late.alice)) })
	if pages, records := len(killed.storedPages()), len(killed.storedRecords()); pages != 1 || records != 2 {
		t.Fatalf("%d Pages and %d Records are left of a restore that may still be running", pages, records)
	}
	repair := damaged.damage(root, "missing")
	late.recreate(&unerased)

	m.hurry(t, 4*time.Hour, func() error {
		if pages, records := len(killed.storedPages()), killed.storedRecords(); pages > 0 || len(records) != 1 || records[0].Name != "custom" {
			return fmt.Errorf("%d Pages and %d Records are left of a killed restore", pages, len(records))
		}
		if !meta.IsStatusConditionFalse(damaged.head(damaged.alice).GetStatus().Conditions, v1alpha1.ConditionReady) {
			return errors.New("the missing Page is not noticed")
		}
		return late.checkErased()
	})
	if len(late.storedPages()) != 1 {
		t.Error("the Page of a live entity is gone")
	}
	repair()
}

func TestSlowRestoresAndDeletionsHoldUpNoFold(t *testing.T) {
	const count = 10
	m := observeManager(t, &env)
	slow, other := newSite(t), newSite(t)
	release := make(chan struct{})
	defer close(release)
	m.obstruct(func(request *http.Request) error {
		if strings.Contains(request.URL.Path, slow.namespace+"/pages") {
			<-release
		}
		return nil
	})
	for i := range count {
		restored := &v1alpha1.Memories{ObjectMeta: slow.named(fmt.Sprint("restored-", i)), State: slow.head(slow.alice).GetState()}
		restored.State.Name = restored.Name
		restored.State.Root = naming.PageName(naming.Subject(restored), 1, "")
		doomed := &v1alpha1.Memories{ObjectMeta: slow.named(fmt.Sprint("doomed-", i))}
		slow.recreate(restored, doomed)
		slow.must(env.Client.Delete(t.Context(), doomed))
	}
	other.write(other.alice, withSecret(v1alpha1.ActionCreate), creating("", 5), deleting("secret"))
	testenv.Within(t, erasureDeadline, func() error {
		if len(other.head(other.alice).GetState().Journal) > 0 {
			return errors.New("the journal is not folded")
		}
		return other.checkErased()
	})
	other.kubectl.Run("delete", "memories", "alice", "--timeout=20s")
}

func TestLongANewLeaderServesABusyEntityAheadOfThousandsOfIdleOnes(t *testing.T) {
	testenv.Long(t)
	const count = 3000
	m := observeManager(t, &env)
	s := newSite(t)
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range count {
		writers.Go(func() error {
			return env.Client.Create(t.Context(), &v1alpha1.Transcript{
				ObjectMeta: s.named(fmt.Sprint("idle-", i)), Requests: []v1alpha1.Request{saying(0), saying(0), saying(0)},
			})
		})
	}
	s.must(writers.Wait())

	takeOver := func(phase string) {
		m.restart(t)
		start := time.Now()
		s.write(s.chat, saying(140))
		testenv.Eventually(t, func() error {
			err := s.try(s.chat, saying(0))
			if !refusal.Is(err, v1alpha1.ReasonBusy) {
				s.must(err)
			}
			return err
		})
		took := time.Since(start)
		t.Logf("%s, a write that needed a fold took %s, by when the leader had sent %d requests", phase, took, len(m.sent(s.namespace)))
		if took > 5*time.Second {
			t.Errorf("%s, the write took more than 5 s", phase)
		}
	}
	takeOver("before the idle entities have settled")
	m.clock.Step(time.Minute)
	s.must(wait.PollUntilContextTimeout(t.Context(), 10*time.Second, 20*time.Minute, false, func(context.Context) (bool, error) {
		return s.countSettledTranscripts() > count, nil
	}))
	takeOver("after they have settled")
	if sent := m.sent("idle-"); len(sent) > 0 || len(m.sent(s.namespace)) > 30 {
		t.Errorf("the new leader sent %d requests, %d of them naming idle entities", len(m.sent(s.namespace)), len(sent))
	}
}

func (s *site) countSettledTranscripts() (count int) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("TranscriptList"))
	cached := &ctrlclient.ListOptions{Namespace: s.namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	s.must(env.Client.List(s.Context(), &list, cached))
	for _, head := range list.Items {
		if _, found, _ := unstructured.NestedMap(head.Object, "status", "settled"); found {
			count++
		}
	}
	return count
}
