package load

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	// erasureLimit is how soon a deleted text must be gone everywhere.
	erasureLimit = 10 * time.Second
	// A delete is made this many times, after each of as many spells of load.
	deletes, spell = 3, 15 * time.Second
)

func TestLongCostlyInputsLeaveAnotherNamespaceAlone(t *testing.T) {
	testenv.Long(t)
	testNeighbour(t, 1)
}

func TestLongTenTimesTheCostlyInputsLeaveAnotherNamespaceAlone(t *testing.T) {
	testenv.Long(t)
	testNeighbour(t, 10)
}

func testNeighbour(t *testing.T, times int) {
	c := startCluster(t)
	loud, quiet := c.newTenant(t), c.newTenant(t)
	inputs := c.costlyInputs(t, loud)
	c.storeSecrets(t, quiet)

	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	answers, writes := make([]outcomes, len(inputs)), new(outcomes)
	defer func() {
		stop()
		callers.Wait()
		for i, in := range inputs {
			t.Logf("%d × %s: %s", times*in.callers, in.name, &answers[i])
		}
		if t.Logf("the other namespace's writes: %s", writes); !writes.allSucceeded() {
			t.Error("want every write of the other namespace to succeed")
		}
		c.checkPeak(t)
	}()
	for i, in := range inputs {
		for range times * in.callers {
			// A second is how long a client waits after Busy.
			callers.Go(func() { repeat(ctx, in, time.Second, &answers[i]) })
		}
	}
	for i := range times {
		name := fmt.Sprint("notes-", i)
		_, err := mnemo.EnsureMemories[any](ctx, quiet.client, quiet.ref(name), v1alpha1.MemoriesSpec{})
		must(t, err)
		write := input{send: func(ctx context.Context) error {
			return quiet.write(ctx, name, creating("", v1alpha1.Value{Content: prose(200)}))
		}}
		callers.Go(func() { repeat(ctx, write, 500*time.Millisecond, writes) })
	}

	for i := range deletes {
		<-time.After(spell)
		began := time.Now()
		must(t, quiet.write(ctx, "secrets", v1alpha1.Change{Action: v1alpha1.ActionDelete, Key: fmt.Sprint(i)}))
		var lookouts sync.WaitGroup
		for _, resource := range []string{"memories", "pages", "records", "views"} {
			lookouts.Go(func() {
				err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
					held, err := quiet.holds(ctx, resource, secret(i))
					return !held, err
				})
				took := time.Since(began).Round(time.Millisecond)
				if t.Logf("delete %d was erased from %s after %s", i, resource, took); err != nil || took > erasureLimit {
					t.Errorf("want at most %s; the last error: %v", erasureLimit, err)
				}
			})
		}
		lookouts.Wait()
	}
}

// repeat sends an input until the context ends, with a pause after each answer.
func repeat(ctx context.Context, in input, pause time.Duration, answers *outcomes) {
	for {
		began := time.Now()
		err := in.send(ctx)
		if ctx.Err() != nil {
			return
		}
		if answers.add(time.Since(began), err); in.once {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func secret(i int) string { return fmt.Sprintf("the combination is %d-okapi", i) }

// storeSecrets returns once each secret is in a Page, a Record, a Live View and a Once View.
func (c cluster) storeSecrets(t *testing.T, n tenant) {
	t.Helper()
	_, err := mnemo.EnsureMemories[any](t.Context(), n.client, n.ref("secrets"), v1alpha1.MemoriesSpec{})
	must(t, err)
	for i := range deletes {
		// The length makes the manager fold.
		must(t, n.write(t.Context(), "secrets", creating(fmt.Sprint(i), v1alpha1.Value{Content: secret(i) + prose(5000)})))
	}
	for _, mode := range []v1alpha1.ViewMode{v1alpha1.ViewLive, v1alpha1.ViewOnce} {
		created, err := n.createView(t.Context(), mode, selecting("secrets", 1, v1alpha1.Select{All: true}))
		must(t, err)
		if captured := n.awaitCapture(t, created.Name); captured.Count != deletes {
			t.Fatalf("the %s View has %d entries", mode, captured.Count)
		}
	}
	for _, resource := range []string{"pages", "records", "views"} {
		testenv.Eventually(t, func() error {
			held, err := n.holds(t.Context(), resource, secret(deletes-1))
			if err == nil && !held {
				return fmt.Errorf("the text is not in %s", resource)
			}
			return err
		})
	}
}

// holds reports whether some object of a resource in the namespace holds a text.
func (n tenant) holds(ctx context.Context, resource, text string) (bool, error) {
	objects, err := n.api.Get().Namespace(n.namespace).Resource(resource).DoRaw(ctx)
	return bytes.Contains(objects, []byte(text)), err
}
