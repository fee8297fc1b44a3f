package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testenv"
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
		lastSeen := map[string]time.Duration{}
		testenv.Eventually(t, func() error {
			asked := time.Since(began).Round(time.Millisecond)
			places, err := quiet.placesOf(ctx, secret(i))
			for _, place := range places {
				lastSeen[place] = asked
			}
			if len(places) > 0 {
				return fmt.Errorf("the text is in %v", places)
			}
			return err
		})
		took := time.Since(began)
		t.Logf("a delete was erased everywhere after %s, and last seen in %v", took.Round(time.Millisecond), lastSeen)
		if took > erasureLimit {
			t.Errorf("want at most %s", erasureLimit)
		}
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
	testenv.Eventually(t, func() error {
		places, err := n.placesOf(t.Context(), secret(deletes-1))
		if !slices.Equal(places, []string{"pages", "records", "views"}) {
			return errors.Join(err, fmt.Errorf("the text is in %v", places))
		}
		return nil
	})
}

// placesOf lists the resources of the namespace in which some object holds a text.
func (n tenant) placesOf(ctx context.Context, text string) (places []string, _ error) {
	for _, resource := range []string{"memories", "pages", "records", "views"} {
		objects, err := n.store.REST().Get().Namespace(n.namespace).Resource(resource).DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		if bytes.Contains(objects, []byte(text)) {
			places = append(places, resource)
		}
	}
	return places, nil
}
