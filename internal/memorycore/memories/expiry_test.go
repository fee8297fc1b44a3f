package memories_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func lasting(key string, seconds int32) v1alpha1.Change {
	c := change("put", key, "x")
	c.TTLSeconds = &seconds
	return c
}

func TestAnItemIsNeverDueBeforeItsWholeTTLHasPassed(t *testing.T) {
	c := newCollection(t)
	c.must(c.write(batch(lasting("k", 10))))
	written := c.now
	if c.now = written.Add(10*time.Second - 1); c.due() != nil {
		t.Error("the item is due early")
	}
	if c.now = written.Add(11 * time.Second); c.due() == nil {
		t.Error("the item is not due a second late")
	}
}

func TestARenewalWinsOverAnExpirationThatIsUnderWay(t *testing.T) {
	c := newCollection(t)
	c.must(c.write(batch(lasting("renewed", 1), lasting("kept", 1), lasting("gone", 1))))
	c.now = c.now.Add(time.Hour)
	underWay := c.due()
	c.must(c.write(batch(lasting("renewed", 1), lasting("kept", 0))))
	c.must(c.write(*underWay))
	if items := c.items(); len(items) != 2 || items[0].Key != "renewed" || items[1].Key != "kept" {
		t.Errorf("the items are %+v", items)
	}
}

func TestABacklogIsDeletedInBatchesOfNeighbours(t *testing.T) {
	c := newCollection(t)
	var changes []v1alpha1.Change
	for i := range int32(1200) {
		changes = append(changes, lasting(fmt.Sprint(i), 1+i%3))
	}
	c.must(c.write(batch(changes...)))
	if c.now = c.now.Add(3 * time.Second); c.due() != nil {
		t.Error("some items are deleted a second before the rest of their batch is due")
	}
	c.now = c.now.Add(time.Second)
	var sizes []int
	var ids []string
	for c.fold(); c.due() != nil; c.fold() {
		request := *c.due()
		sizes, ids = append(sizes, len(request.Manager.Expire.MemoryIDs)), append(ids, request.Manager.Expire.MemoryIDs...)
		if c.must(c.write(request)); journal.IsFull(c.state) {
			t.Fatal("a batch leaves no room for other writers")
		}
	}
	if _, expires := memories.NextExpiry(c.state); !slices.Equal(sizes, []int{500, 500, 200}) || !slices.IsSorted(ids) || expires || c.state.Bytes != 0 {
		t.Errorf("batches of %v left %s", sizes, c.stored())
	}
}

func TestTheFormatRisesOnlyWithWhatAnOlderReaderWouldMisread(t *testing.T) {
	dated := change("put", "k", "x")
	dated.At = value.Timestamp(time.Unix(5, 0))
	for name, c := range map[string]struct {
		settings v1alpha1.Settings
		change   v1alpha1.Change
		want     int32
	}{
		"put":          {change: change("put", "k", "x"), want: 1},
		"a TTL of 0":   {change: lasting("k", 0), want: 1},
		"a TTL":        {change: lasting("k", 1), want: 2},
		"at":           {change: dated, want: 2},
		"entity TTL":   {v1alpha1.Settings{TTLSecondsAfterLastWrite: new(int32(1))}, change("put", "k", "x"), 2},
		"Record TTL":   {v1alpha1.Settings{History: &v1alpha1.History{TTLSeconds: new(int32(1))}}, change("put", "k", "x"), 2},
		"whole values": {v1alpha1.Settings{History: &v1alpha1.History{MetadataFields: []string{"*"}}}, change("put", "k", "x"), 2},
	} {
		m := newCollection(t)
		m.must(m.apply(v1alpha1.MemoriesSpec{Settings: c.settings}, batch(c.change)))
		m.must(m.apply(v1alpha1.MemoriesSpec{}, batch(v1alpha1.Change{Action: "delete", Key: "k", IfMatch: m.items()[0].ETag()})))
		if m.state.Format != c.want {
			t.Errorf("%s leaves the format %d, want %d", name, m.state.Format, c.want)
		}
	}
}

func TestOnlyAWritersCommitPutsOffTheEntitysDeadline(t *testing.T) {
	c := newCollection(t)
	deadline := func() time.Time {
		at, _ := journal.EntityDeadline(&v1alpha1.Memories{Spec: c.spec, State: c.state})
		return at
	}
	spec := v1alpha1.MemoriesSpec{Settings: v1alpha1.Settings{TTLSecondsAfterLastWrite: new(int32(3600))}}
	c.must(c.apply(spec))
	first := fixed("1", batch(lasting("k", 1)))
	c.must(c.write(first))
	want := c.now.Truncate(time.Second).Add(3601 * time.Second)

	c.must(c.write(first, batch()))
	if !strings.HasPrefix(fmt.Sprint(c.warnings), "[replayed: ") {
		t.Errorf("a replay gave the warnings %q", c.warnings)
	}
	c.must(c.write(*c.due()))
	if c.fold(); !deadline().Equal(want) || c.state.Count != 0 {
		t.Errorf("after a replay, a no-op and an expiry, the deadline is %s, want %s", deadline(), want)
	}

	restored := &v1alpha1.Memories{Spec: c.spec, State: c.state}
	restored.CreationTimestamp = metav1.NewTime(want)
	if at, _ := journal.EntityDeadline(restored); at.Sub(want) < time.Hour {
		t.Errorf("an entity restored at %s expires at %s", want, at)
	}
	if c.spec.DeletionProtection = true; !deadline().IsZero() {
		t.Error("a protected entity has a deadline")
	}
}
