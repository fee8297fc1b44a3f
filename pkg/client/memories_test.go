package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestApplyReturnsOnlyRealChangesAndAnUpdateKeepsAgeAndPlace(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	created := try(m.Apply(ctx, append(byKey(client.Create, "drink", "tea"), creating("Lyon", "nights")...))).must(t)
	before := try(m.ReadKey(ctx, "drink")).must(t)
	foldMemories(t, m.Ref())

	applied := try(m.Apply(ctx, []rawChange{
		{Action: client.Update, ID: created.Changes[1].ID, Value: rawValue{Content: "Lyon"}, Reason: "no change"},
		{Action: client.Update, ID: before.ID, Value: rawValue{Content: "coffee"}},
		{Action: client.Delete, ID: created.Changes[2].ID, Reason: "asked"},
	})).must(t)
	wantEqual(t, []int64{applied.Before.Sequence, applied.After.Sequence}, []int64{3, 5})
	wantEqual(t, applied.Changes, []client.AppliedChange[json.RawMessage]{
		{CommandIndex: 1, Change: rawChange{Action: client.Update, ID: before.ID, Key: "drink", Value: rawValue{Content: "coffee"}}},
		{CommandIndex: 2, Change: rawChange{Action: client.Delete, ID: created.Changes[2].ID, Reason: "asked"}},
	})
	after := try(m.Read(ctx, before.ID)).must(t)
	if !after.CreatedAt.Equal(before.CreatedAt) || after.UpdatedAt.IsZero() || !before.UpdatedAt.IsZero() {
		t.Errorf("before the update %+v, after it %+v", before, after)
	}
	wantContents(t, m, "coffee", "Lyon")

	gone := try(m.Read(ctx, created.Changes[2].ID))
	wantError(t, gone.err, client.ErrTargetNotFound)
	wantEqual(t, gone.value.Basis.Sequence, 5)
}

func TestABadChangeLeavesNoneOfItsBatch(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	try(m.Apply(ctx, append(byKey(client.Create, "a", "a"), byKey(client.Create, "b", "b")...))).must(t)
	for _, c := range []struct {
		last  []rawChange
		want  error
		field string
	}{
		{creating(strings.Repeat("x", 600<<10)), client.ErrTooLarge, "requests"},
		{creating(" \n"), client.ErrInvalid, "changes[1].value.content"},
		{byKey(client.Delete, "pmup", ""), client.ErrTargetNotFound, "changes[1].key"},
		{byKey(client.Update, "a", "twice"), client.ErrInvalid, "changes[1]"},
		{byKey(client.Create, "b", "again"), client.ErrInvalid, "changes[1].key"},
		{byKey(client.Delete, "b", "with a value"), client.ErrInvalid, "changes[1].value"},
		{byKey("", "b", "no action"), client.ErrInvalid, "changes[1].action"},
	} {
		err := try(m.Apply(ctx, append(byKey(client.Delete, "a", ""), c.last...))).failure(t, c.want)
		if refused, ok := errors.AsType[*client.RefusedError](err); !ok || refused.Field != c.field {
			t.Errorf("%v does not name the field %s", err, c.field)
		}
	}
	wantContents(t, m, "a", "b")
}

func TestEveryWayOfListingReachesEveryItemInOrderOfCreation(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	var want []string
	var changes []rawChange
	for i := range 251 {
		// Keyed ids are scattered, so the archive's order is not that of creation.
		want = append(want, fmt.Sprint(i, strings.Repeat(" filler", 150)))
		changes = append(changes, byKey(client.Create, fmt.Sprint("key-", i), want[i])...)
	}
	try(m.Apply(ctx, changes[:250])).must(t)
	foldMemories(t, m.Ref())
	try(m.Apply(ctx, changes[250:])).must(t)

	p := startFaultyProxy(t)
	cold := memoriesAt(t, p.client, m.Ref())
	p.reads.Store(0)
	wantEqual(t, try(cold.ReadKey(ctx, "key-7")).must(t).Content, want[7])
	if reads := p.reads.Load(); reads > 3 {
		t.Errorf("reading one item took %d requests, want the head, the root and one more Page", reads)
	}
	wantContents(t, cold, want...)

	p.reads.Store(0)
	snapshot := try(memoriesAt(t, p.client, m.Ref()).Snapshot(ctx)).must(t)
	wantEqual(t, []int64{int64(len(snapshot.Items)), snapshot.Basis.Sequence}, []int64{251, 251})
	if reads := p.reads.Load(); reads > 2 {
		t.Errorf("a second handle took %d requests, want two for the head and the Pages from the cache", reads)
	}
}

func TestManifestsContractsAndRolesRefuseWithTheirOwnErrors(t *testing.T) {
	t.Parallel()
	ctx, c, ref := t.Context(), clientOf(t, env.Config()), freshRef(t)
	try(client.OpenMemories[any](ctx, c, ref)).fails(t, client.ErrNotFound)
	try(client.OpenMemories[any](ctx, c, client.Ref{Name: "alice"})).fails(t, client.ErrInvalid)
	err := env.Client.Create(ctx, &v1alpha1.ContentContract{
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: "short-v1"},
		Spec:       v1alpha1.ContentContractSpec{Key: "short", Version: 1, Rules: []v1alpha1.ContractRule{{Rule: "size(self.content) <= 5"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	m := try(client.EnsureMemories[json.RawMessage](ctx, c, ref, v1alpha1.MemoriesSpec{
		ContentContract: &v1alpha1.ContractReference{Key: "short", Version: 1},
		Items:           []v1alpha1.DeclaredItem{{Key: "style", Value: v1alpha1.Value{Content: "brief"}}},
	})).must(t)
	try(m.Apply(ctx, creating("far too long"))).fails(t, client.ErrContractViolation)
	try(m.Apply(ctx, byKey(client.Delete, "style", ""))).fails(t, client.ErrDeclared)
	if _, err := m.Apply(ctx, creating("tea"), client.ExpectContract("short", 2)); err == nil {
		t.Error("a write for another contract was accepted")
	}

	env.Bind(t, ref.Namespace, "reader", "mnemo-reader")
	reader := memoriesAt(t, clientOf(t, env.User(t, ref.Namespace, "reader")), ref)
	try(reader.Apply(ctx, creating("tea"))).fails(t, client.ErrForbidden)
	wantContents(t, reader, "brief")
}

func TestConcurrentEnsuresAgreeOnOneEntity(t *testing.T) {
	t.Parallel()
	c, ref := clientOf(t, env.Config()), freshRef(t)
	opened := make([]result[*client.Transcript], 6)
	var callers sync.WaitGroup
	for i := range opened {
		callers.Go(func() {
			opened[i] = try(client.EnsureTranscript(t.Context(), c, ref, v1alpha1.TranscriptSpec{Messages: saying("hello")}))
		})
	}
	callers.Wait()
	for _, each := range opened {
		wantEqual(t, each.must(t).Ref(), opened[0].must(t).Ref())
	}
	wantTexts(t, try(opened[0].value.Snapshot(t.Context())).must(t), "hello")
}

func TestScanVisitsTheItemsOfOneBasis(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	try(m.Apply(ctx, creating("a", "b", "c"))).must(t)
	foldMemories(t, m.Ref())
	try(m.Apply(ctx, creating("d"))).must(t)
	want := try(m.Snapshot(ctx)).must(t)

	contents := map[string]string{}
	basis := try(m.Scan(ctx, func(item client.Item[json.RawMessage]) {
		contents[item.ID] = item.Content
		try(m.Apply(ctx, creating("later"))).must(t)
	})).must(t)
	wantEqual(t, basis.Sequence, want.Basis.Sequence)
	wantEqual(t, len(contents), len(want.Items))
	for _, item := range want.Items {
		wantEqual(t, contents[item.ID], item.Content)
	}
}
