package client_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func memoriesObject(ref client.Ref) *v1alpha1.Memories {
	return &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
}

func writeStatus(t *testing.T, ref client.Ref) {
	t.Helper()
	patch := `{"status":{"conditions":[{"type":"Probe","status":"True","reason":"Test","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`
	if err := env.Client.Status().Patch(t.Context(), memoriesObject(ref), kube.RawPatch(types.MergePatchType, []byte(patch))); err != nil {
		t.Fatal(err)
	}
}

func TestABasisHeldAcrossAFoldAndAStatusWriteCommitsUnlessItIsStrict(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	held := try(m.Apply(ctx, creating("a"))).must(t).After
	foldMemories(t, m.Ref())
	writeStatus(t, m.Ref())
	try(m.Apply(ctx, creating("strict"), client.ExpectStrict(held))).fails(t, client.ErrBasisConflict)
	try(m.Apply(ctx, creating("b"), client.Expect(held))).must(t)
	wantContents(t, m, "a", "b")
}

func TestABasisHeldAcrossAnotherCommitIsAConflictEvenForAnEmptyBatch(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	held := client.Expect(try(m.Basis(ctx)).must(t))
	try(memoriesAt(t, clientOf(t, env.Config()), m.Ref()).Apply(ctx, creating("theirs"))).must(t)
	try(m.Apply(ctx, creating("mine"), held)).fails(t, client.ErrBasisConflict)
	try(m.Apply(ctx, nil, held)).fails(t, client.ErrBasisConflict)
	try(m.Apply(ctx, creating("mine"), client.Expect(client.Basis{}))).fails(t, client.ErrInvalid)
	wantContents(t, m, "theirs")
}

func TestAStrictFixedWriteCommitsAtTheCurrentVersionAndReplays(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	var strict client.WriteOption
	var receipt client.Receipt
	testenv.Eventually(t, func() (err error) { // The manager's first status write may come between.
		strict = client.ExpectStrict(try(m.Basis(ctx)).must(t))
		receipt, err = m.ApplyFixed(ctx, operation("a"), creating("a"), strict)
		return err
	})
	wantEqual(t, try(m.ApplyFixed(ctx, operation("a"), creating("a"), strict)).must(t), receipt)
	try(m.ApplyFixed(ctx, operation("a"), creating("b"), strict)).fails(t, client.ErrOperationConflict)
	try(m.ApplyFixed(ctx, operation("b"), creating("b"), strict)).fails(t, client.ErrBasisConflict)
	wantContents(t, m, "a")
}

func TestOneFixedCreateSentEightTimesAtOnceGivesOneItemAndEqualReceipts(t *testing.T) {
	t.Parallel()
	m := freshMemories(t)
	handles := []*rawMemories{m, memoriesAt(t, clientOf(t, env.Config()), m.Ref())}
	receipts := make([]result[client.Receipt], 8)
	var senders sync.WaitGroup
	for i := range receipts {
		senders.Go(func() { receipts[i] = try(handles[i%2].ApplyFixed(t.Context(), operation("a"), creating("tea"))) })
	}
	senders.Wait()
	wantContents(t, m, "tea")
	id := try(m.Snapshot(t.Context())).must(t).Items[0].ID
	for _, receipt := range receipts {
		wantEqual(t, receipt.must(t), client.Receipt{ID: m.Ref().ID, Sequence: 1, Changes: []v1alpha1.ReceiptChange{{MemoryID: id}}})
	}
}

func TestAReceiptReplaysAfterItIsFoldedAndItsItemDeleted(t *testing.T) {
	t.Parallel()
	ctx, m, op := t.Context(), freshMemories(t), operation("remember")
	expect := client.Expect(try(m.Basis(ctx)).must(t))
	original := try(m.ApplyFixed(ctx, op, creating("tea"), expect)).must(t)
	try(m.Apply(ctx, []rawChange{{Action: client.Delete, ID: original.Changes[0].MemoryID}})).must(t)
	foldMemories(t, m.Ref())

	restarted := memoriesAt(t, clientOf(t, env.Config()), m.Ref())
	wantEqual(t, try(restarted.ApplyFixed(ctx, op, creating("tea"), expect)).must(t), original)
	byOperation, _, err := restarted.Receipt(ctx, op)
	wantEqual(t, try(byOperation, err).must(t), original)
	confirmed, _, err := restarted.Confirm(ctx, op, creating("tea"), expect)
	wantEqual(t, try(confirmed, err).must(t), original)
	wantContents(t, restarted)
}

func TestADifferentRequestUnderAnOperationIsAConflictWithTheOriginalReceipt(t *testing.T) {
	t.Parallel()
	ctx, m, op := t.Context(), freshMemories(t), operation("remember")
	original := try(m.ApplyFixed(ctx, op, creating("tea"))).must(t)
	withReason := creating("tea")
	withReason[0].Reason = "said so"
	for name, c := range map[string]struct {
		changes []rawChange
		options []client.WriteOption
	}{
		"content":  {creating("coffee"), nil},
		"reason":   {withReason, nil},
		"basis":    {creating("tea"), []client.WriteOption{client.Expect(client.Basis{ID: m.Ref().ID})}},
		"contract": {creating("tea"), []client.WriteOption{client.ExpectContract("memory.content", 1)}},
	} {
		_, _, unconfirmed := m.Confirm(ctx, op, c.changes, c.options...)
		for _, err := range []error{unconfirmed, try(m.ApplyFixed(ctx, op, c.changes, c.options...)).err} {
			refused, ok := errors.AsType[*client.RefusedError](err)
			if !ok || !errors.Is(err, client.ErrOperationConflict) {
				t.Fatalf("with another %s: %v", name, err)
			}
			wantEqual(t, refused.Receipt, &original)
		}
	}
	wantContents(t, m, "tea")
}

func TestConfirmExecutesNothingAndAnEmptyFixedRequestKeepsAReceipt(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	_, found, err := m.Confirm(ctx, operation("a"), creating("tea"))
	wantEqual(t, try(found, err).must(t), false)
	wantEqual(t, try(m.ApplyFixed(ctx, operation("a"), nil)).must(t), client.Receipt{ID: m.Ref().ID})
	_, found, err = m.Receipt(ctx, operation("a"))
	wantEqual(t, try(found, err).must(t), true)
	wantEqual(t, try(m.Basis(ctx)).must(t).Sequence, 0)
	try(m.ApplyFixed(ctx, client.Operation{Position: "no context"}, nil)).fails(t, client.ErrInvalid)
}

func TestAHandleNeverReachesANamesake(t *testing.T) {
	t.Parallel()
	ctx, c, ref := t.Context(), clientOf(t, env.Config()), freshRef(t)
	old := memoriesAt(t, c, ref)
	try(old.ApplyFixed(ctx, operation("a"), creating("old"))).must(t)
	if err := env.Client.Delete(ctx, memoriesObject(ref)); err != nil {
		t.Fatal(err)
	}
	try(old.Snapshot(ctx)).fails(t, client.ErrNotFound)
	testenv.Eventually(t, func() error {
		if err := env.Client.Get(ctx, kube.ObjectKeyFromObject(memoriesObject(ref)), memoriesObject(ref)); !apierrors.IsNotFound(err) {
			return fmt.Errorf("not gone yet: %w", err)
		}
		return nil
	})
	try(old.Apply(ctx, creating("old"))).fails(t, client.ErrNotFound)
	try(client.EnsureMemories[any](ctx, c, old.Ref(), v1alpha1.MemoriesSpec{})).fails(t, client.ErrNotFound)

	namesake := memoriesAt(t, c, ref)
	try(old.ApplyFixed(ctx, operation("a"), creating("old"))).fails(t, client.ErrBasisConflict)
	try(old.Apply(ctx, creating("old"))).fails(t, client.ErrBasisConflict)
	try(old.Snapshot(ctx)).fails(t, client.ErrBasisConflict)
	try(client.OpenMemories[any](ctx, c, old.Ref())).fails(t, client.ErrBasisConflict)
	wantContents(t, namesake)
}

func TestReceiptsListsThoseOfTheArchiveAndTheJournal(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	want := map[string]client.Receipt{}
	for _, position := range []string{"a", "b", "c"} {
		foldMemories(t, m.Ref())
		try(m.Apply(ctx, creating("plain"))).must(t)
		try(m.ApplyFixed(ctx, client.Operation{ContextID: "other", Position: position + "2"}, creating("other"))).must(t)
		want[position] = try(m.ApplyFixed(ctx, operation(position), creating(position))).must(t)
	}
	contextID := operation("a").ContextID
	wantEqual(t, try(m.Receipts(ctx, contextID)).must(t), want)

	window, _ := clientOf(t, env.Config()).Window(contextID)
	within := memoriesAt(t, window, m.Ref())
	wantEqual(t, try(within.Receipts(ctx, "")).must(t), want)
	try(within.Receipts(ctx, "other")).fails(t, client.ErrInvalid)
}
