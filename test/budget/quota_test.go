package budget_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// etcdFileBytes is the size that etcd holds against its quota. It never falls, so etcd raised no alarm if it is below.
func etcdFileBytes(t *testing.T, e *testenv.Env) int64 {
	t.Helper()
	size, err := e.EtcdMetric(t.Context(), "etcd_mvcc_db_total_size_in_bytes")
	if err != nil {
		t.Fatal(err)
	}
	return size
}

// tally counts the outcomes of writes. Anything but a refusal for the budget or a full journal fails the test.
type tally struct {
	t        *testing.T
	mu       sync.Mutex
	outcomes map[string]int
}

func (c *tally) note(kind string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err = storage.Refused(err); {
	case err == nil:
		c.outcomes[kind+" stored"]++
	case refusal.Is(err, v1alpha1.ReasonTooLarge):
		c.outcomes[kind+" TooLarge"]++
	case refusal.Is(err, v1alpha1.ReasonBusy):
		c.outcomes[kind+" Busy"]++
	default:
		c.t.Errorf("%s: %v", kind, err)
	}
}

// It runs for longer than the window, so that it includes two compactions and the writes that follow them.
func TestLongTheHeaviestWritesAndViewsRaiseNoAlarmInASmallEtcd(t *testing.T) {
	testenv.Long(t)
	const quota, scale, duration = 64 << 20, (2 << 30) / (64 << 20), 12 * time.Minute
	e := testenv.Start(t, func(o *testenv.Options) {
		o.ControlPlane.EtcdArgs = []string{fmt.Sprint("--quota-backend-bytes=", quota)}
		o.Manager.Etcd.Stored /= scale
		o.Manager.Etcd.Replaced /= scale
	})
	quiet, counted := newTenant(t, e), &tally{t: t, outcomes: map[string]int{}}
	var loads []func(i int)
	for range 3 {
		n := newTenant(t, e)
		n.write(change(v1alpha1.ActionCreate, "", text(480, 0)))
		for i := range 10 {
			n.must(e.Client.Create(t.Context(), n.liveView(fmt.Sprint("view-", i), "alice")))
		}
		loads = append(loads, func(int) { counted.note("tiny", n.send("alice", change(v1alpha1.ActionCreate, "", "tiny"))) })
		for writer := range 4 {
			name := fmt.Sprint("churn-", writer)
			n.must(n.create(name))
			loads = append(loads, func(i int) { n.churn(name, i, counted) })
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), duration)
	defer cancel()
	var running sync.WaitGroup
	defer running.Wait()
	for _, load := range loads {
		i := 0
		running.Go(func() { wait.Until(func() { load(i); i++ }, 250*time.Millisecond, ctx.Done()) })
	}
	wait.Until(func() {
		secret := fmt.Sprint("marzipan-", time.Now().UnixNano())
		if err := quiet.send("alice", change(v1alpha1.ActionCreate, "secret", secret)); err != nil {
			t.Errorf("a quiet namespace: %v", err)
			return
		}
		quiet.must(quiet.send("alice", change(v1alpha1.ActionDelete, "secret", "")))
		quiet.awaitErased(secret)
		t.Logf("etcd's file has %.1f MiB", float64(etcdFileBytes(t, e))/(1<<20))
	}, 30*time.Second, ctx.Done())
	running.Wait()

	t.Logf("outcomes: %v", counted.outcomes)
	if size := etcdFileBytes(t, e); size >= quota || strings.Contains(e.ManagerLog(t), "database space exceeded") {
		t.Errorf("etcd's file reached %d bytes, of a quota of %d", size, quota)
	}
	if counted.outcomes["large stored"] < 10 || counted.outcomes["large Busy"] == 0 {
		t.Errorf("the load did not reach the budget: %v", counted.outcomes)
	}
}

// churn updates a large item, and now and then deletes it, which frees stored bytes for more.
func (n *tenant) churn(name string, i int, counted *tally) {
	if i%8 == 7 {
		if err := n.send(name, change(v1alpha1.ActionDelete, "large", "")); err != nil && !refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
			n.Errorf("a delete: %v", err)
		}
		return
	}
	err := n.send(name, change(v1alpha1.ActionUpdate, "large", text(500, i)))
	if refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
		err = n.send(name, change(v1alpha1.ActionCreate, "large", text(500, i)))
	}
	counted.note("large", err)
}
