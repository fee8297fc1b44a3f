package budget_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// wantTheWayOut checks that a namespace with no room can still replay, delete and erase, and that another can write.
// Alice must have the item of keptRequest, and the item "second".
func (n *tenant) wantTheWayOut(reason v1alpha1.Reason) {
	n.Helper()
	newTenant(n.T, n.env).write(change(v1alpha1.ActionCreate, "", text(20, 0)))

	n.must(n.send("alice", keptRequest))
	n.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"deletionProtection":false}}`)
	n.must(n.send("alice", change(v1alpha1.ActionDelete, "first", "")))
	command := &v1alpha1.MemoryApply{ObjectMeta: n.named("forget")}
	command.Spec.Memories, command.Spec.Changes = "alice", change(v1alpha1.ActionDelete, "second", "").Changes
	n.must(n.env.Client.Create(n.Context(), command))
	n.awaitErased("marzipan")

	large := &v1alpha1.MemoryApply{ObjectMeta: n.named("remember")}
	large.Spec.Memories, large.Spec.Changes = "alice", change(v1alpha1.ActionCreate, "", text(500, 0)).Changes
	if err := storage.Refused(n.env.Client.Create(n.Context(), large)); !refusal.Is(err, reason) {
		n.Errorf("got %v for another command, want %s: the namespace has had room all along", err, reason)
	}
}

var keptRequest = v1alpha1.Request{
	Operation: &v1alpha1.Operation{ContextID: "run", Position: "1"},
	Changes:   change(v1alpha1.ActionCreate, "first", "Eats marzipan.").Changes,
}

func newTenantWithSecrets(t *testing.T) *tenant {
	t.Helper()
	n := newTenant(t, &env)
	n.write(keptRequest)
	n.write(change(v1alpha1.ActionCreate, "second", "Hides marzipan."))
	n.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"deletionProtection":true}}`)
	n.must(env.Client.Create(t.Context(), n.liveView("secrets", "alice")))
	n.kubectl.Run("wait", "view/secrets", "--for=jsonpath={.status.count}=2", "--timeout=60s")
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		for _, kind := range []client.Object{&v1alpha1.View{}, &v1alpha1.Record{}, &v1alpha1.Memories{}} {
			n.must(env.Client.DeleteAllOf(ctx, kind, client.InNamespace(n.namespace)))
		}
	})
	return n
}

func TestPastItsShareOfTheStoredBytesANamespaceCanOnlyDelete(t *testing.T) {
	testenv.Slow(t)
	n := newTenantWithSecrets(t)
	// Records count, whoever wrote them, and so does what was there before the manager started.
	custom := func(i int) error {
		return env.Client.Create(t.Context(), &v1alpha1.Record{ObjectMeta: n.named(fmt.Sprint("step-", i)), Spec: v1alpha1.RecordSpec{
			Type: v1alpha1.RecordCustom, Custom: &v1alpha1.Custom{JSON: `"` + text(200, i) + `"`},
		}})
	}
	for i := range 10 {
		n.must(custom(-i - 1))
	}
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Stored = 4 << 20 })
	if more := n.repeatUntil(v1alpha1.ReasonTooLarge, "--etcd-stored-bytes", custom); more < 3 || more > 5 {
		t.Errorf("%d more Records of 200 KiB fitted, want about three quarters of 4 MiB in all", more)
	}
	if err := n.send("alice", change(v1alpha1.ActionCreate, "", text(200, 0))); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Errorf("got %v for a write to a head, want TooLarge", err)
	}
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Stored = 3<<20 + 512<<10 })
	n.wantTheWayOut(v1alpha1.ReasonTooLarge)

	n.kubectl.Run("delete", "records", "--field-selector=spec.type=Custom")
	testenv.Eventually(t, func() error { return n.send("alice", change(v1alpha1.ActionCreate, "", text(200, 0))) })
}

func TestUpdatingOneLargeItemAgainAndAgainIsBusyAndStillTakesDeletes(t *testing.T) {
	testenv.Slow(t)
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Replaced = 8 << 20 })
	n := newTenantWithSecrets(t)
	heavy := &v1alpha1.Memories{ObjectMeta: n.named("heavy")}
	heavy.Annotations = map[string]string{"ballast": text(150, 0)}
	n.must(env.Client.Create(t.Context(), heavy))
	var small v1alpha1.Request
	for i := range 8 {
		small.Changes = append(small.Changes, change(v1alpha1.ActionCreate, fmt.Sprint(i), "small").Changes...)
	}
	n.must(n.send("heavy", small))
	n.must(n.create("churn"))
	n.must(n.send("churn", change(v1alpha1.ActionCreate, "large", text(400, -1))))
	update := func(i int) error { return n.send("churn", change(v1alpha1.ActionUpdate, "large", text(400, i))) }
	if updates := n.repeatUntil(v1alpha1.ReasonBusy, "--etcd-window-bytes", update); updates < 4 || updates > 15 {
		t.Errorf("%d updates of 400 KiB went through, want up to three quarters of 8 MiB", updates)
	}
	// Each of these replaces a large head, which takes the namespace past its share even for the smallest write.
	for _, c := range small.Changes {
		n.must(n.send("heavy", change(v1alpha1.ActionDelete, c.Key, "")))
	}
	n.repeatUntil(v1alpha1.ReasonBusy, "--etcd-window-bytes", func(i int) error { return n.create(fmt.Sprint("small-", i)) })
	// The manager creates this head and makes no commit, but it does so for a user.
	empty := storage.Ref{Kind: v1alpha1.KindMemories, Namespace: n.namespace, Name: "empty"}.InDataAPI(testenv.API(t, env.Config()).Post(), "changes")
	if err := storage.Refused(storage.SendOnce(t.Context(), empty.Param("create", "true").Body([]byte("{}"))).Error()); !refusal.Is(err, v1alpha1.ReasonBusy) {
		t.Errorf("got %v for an entity through the data API, want Busy", err)
	}
	n.wantTheWayOut(v1alpha1.ReasonBusy)
}

func TestABusyNamespaceWritesAgainOnceTheWindowHasPassed(t *testing.T) {
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Replaced, o.Etcd.Window = 1<<20, 4*time.Second })
	n := newTenant(t, &env)
	n.write(change(v1alpha1.ActionCreate, "large", text(400, -1)))
	update := func(i int) error { return n.send("alice", change(v1alpha1.ActionUpdate, "large", text(400, i))) }
	updates := n.repeatUntil(v1alpha1.ReasonBusy, "--etcd-window-bytes", update)
	testenv.Eventually(t, func() error { return update(updates) })
}

func TestLargeLiveViewsSlowDownAndLeaveRoomForWriters(t *testing.T) {
	testenv.Slow(t)
	const limit, viewBytes = 64 << 20, 200 << 10
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Replaced = limit })
	n := newTenant(t, &env)
	n.write(change(v1alpha1.ActionCreate, "", text(viewBytes>>10, 0)))
	for i := range 10 {
		n.must(env.Client.Create(t.Context(), n.liveView(fmt.Sprint("view-", i), "alice")))
	}
	n.kubectl.Run("wait", "views", "--all", "--for=condition=Ready", "--timeout=60s")
	var stored v1alpha1.ViewList
	n.must(env.Client.List(t.Context(), &stored, client.InNamespace(n.namespace)))
	changes, err := env.Client.Watch(t.Context(), &v1alpha1.ViewList{}, &client.ListOptions{
		Namespace: n.namespace, Raw: &metav1.ListOptions{ResourceVersion: stored.ResourceVersion},
	})
	n.must(err)
	defer changes.Stop()

	// Without a budget each append, some seconds apart, would write all ten.
	began, writes := time.Now(), 0
	for ticks := time.Tick(200 * time.Millisecond); time.Since(began) < 4*time.Second; {
		select {
		case <-ticks:
			n.must(n.send("alice", change(v1alpha1.ActionCreate, "", "tiny")))
		case <-changes.ResultChan():
			writes++
		}
	}
	perSecond := float64(limit) / 4 / (10 * time.Minute).Seconds()
	if allowed := int(perSecond*(30*time.Second+time.Since(began)).Seconds())/viewBytes + 1; writes == 0 || writes > allowed {
		t.Errorf("the Views were written %d times, want 1 to %d", writes, allowed)
	}
	n.kubectl.Run("wait", "views", "--all", "--for=condition=Ready", "--timeout=0")

	quiet := newTenant(t, &env)
	quiet.must(env.Client.Create(t.Context(), quiet.liveView("small", "alice")))
	quiet.write(change(v1alpha1.ActionCreate, "", "tiny"))
	quiet.kubectl.Run("wait", "view/small", "--for=jsonpath={.status.count}=1", "--timeout=60s")
}
