package client_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// sharing lines writers up behind a held patch, so that they share the next one in a known order.
type sharing struct {
	*faultyProxy
	t      *testing.T
	ref    client.Ref
	gate   heldPatch
	queued int
}

type pendingApply func() result[rawApplied]

func startSharing(t *testing.T) *sharing {
	s := &sharing{faultyProxy: startFaultyProxy(t), t: t}
	s.ref = memoriesAt(t, s.client, freshRef(t)).Ref()
	s.gate = s.holdNext(t)
	s.start(t.Context(), creating("first"))
	<-s.gate.arrived
	return s
}

// handle is a new one each time, as each turn of an agent has its own.
func (s *sharing) handle() *rawMemories { return memoriesAt(s.t, s.client, s.ref) }

func (s *sharing) start(ctx context.Context, changes []rawChange, options ...client.WriteOption) pendingApply {
	m, done := s.handle(), make(chan result[rawApplied], 1)
	go func() { done <- try(m.Apply(ctx, changes, options...)) }()
	return func() result[rawApplied] { return <-done }
}

func (s *sharing) queue(ctx context.Context, changes []rawChange, options ...client.WriteOption) pendingApply {
	pending := s.start(ctx, changes, options...)
	s.queued++
	testenv.Eventually(s.t, func() error {
		if got := client.QueuedWrites(s.client); got != s.queued {
			return fmt.Errorf("%d writes are queued, want %d", got, s.queued)
		}
		return nil
	})
	return pending
}

func TestWritersShareAPatchAndEachGetsItsOwnResult(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startSharing(t)
	pending := []pendingApply{
		s.queue(ctx, byKey(client.Create, "k", "one")),
		s.queue(ctx, byKey(client.Update, "k", "one")),
		s.queue(ctx, creating("two", "three")),
	}
	s.gate.release()
	var got []string
	for _, wait := range pending {
		applied := wait().must(t)
		got = append(got, fmt.Sprintf("%d to %d, %d changed, stored %t",
			applied.Before.Sequence, applied.After.Sequence, len(applied.Changes), applied.After.ResourceVersion != ""))
	}
	wantEqual(t, got, []string{"1 to 2, 1 changed, stored false", "2 to 2, 0 changed, stored false", "2 to 4, 2 changed, stored true"})
	wantEqual(t, s.patches.Load(), 2)
	wantContents(t, s.handle(), "first", "one", "two", "three")
}

func TestARefusalInASharedPatchIsOnlyItsOwnWriters(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startSharing(t)
	before, refused, after := s.queue(ctx, creating("a")), s.queue(ctx, byKey(client.Delete, "pmup", "")), s.queue(ctx, creating("b"))
	s.gate.release()
	before().must(t)
	after().must(t)
	wantEqual(t, refused().failure(t, client.ErrTargetNotFound).Error(), `changes[0].key: no item with key "pmup" in Memories "alice"`)
	wantContents(t, s.handle(), "first", "a", "b")
}

func TestARefusalThatRestedOnAnUncommittedRequestIsJudgedAgain(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startSharing(t)
	expect := client.Expect(client.Basis{ID: s.ref.ID, Sequence: 1})
	leaving, leave := context.WithCancel(ctx)
	first, second := s.queue(leaving, creating("a"), expect), s.queue(ctx, creating("b"), expect)
	shared := s.holdNext(t)
	s.gate.release()
	<-shared.arrived
	// The patch is refused because of the second request, and by then nobody waits for the first.
	leave()
	first().fails(t, client.ErrUncertain)
	shared.release()
	second().must(t)
	wantContents(t, s.handle(), "first", "b")
}

func TestACallerThatLeavesDoesNotDisturbTheOthers(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startSharing(t)
	beforeSending, leaveEarly := context.WithCancel(ctx)
	inFlight, leaveLate := context.WithCancel(ctx)
	late, early, stays := s.queue(inFlight, creating("late")), s.queue(beforeSending, creating("early")), s.queue(ctx, creating("stays"))
	leaveEarly()
	early().fails(t, context.Canceled)

	shared := s.holdNext(t)
	s.gate.release()
	<-shared.arrived
	leaveLate()
	late().fails(t, client.ErrUncertain)
	shared.release()
	stays().must(t)
	wantContents(t, s.handle(), "first", "late", "stays")
}

func TestALostResponseIsUncertainForEveryWriterOfThePatch(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startSharing(t)
	a, b := s.queue(ctx, creating("a")), s.queue(ctx, creating("b"))
	s.faults <- dropResponse
	s.gate.release()
	a().fails(t, client.ErrUncertain)
	b().fails(t, client.ErrUncertain)
	wantContents(t, s.handle(), "first", "a", "b")
}

func TestAStrictWriteSharesNoPatch(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startSharing(t)
	stale := client.ExpectStrict(try(s.handle().Basis(ctx)).must(t))
	strict, plain := s.queue(ctx, creating("strict"), stale), s.queue(ctx, creating("plain"))
	s.gate.release()
	strict().fails(t, client.ErrBasisConflict)
	plain().must(t)
	wantEqual(t, s.patches.Load(), 3)
}

func TestLargeWritesThatWouldNotFitOnePatchAllCommit(t *testing.T) {
	t.Parallel()
	ctx, s, large := t.Context(), startSharing(t), strings.Repeat("x", 300<<10)
	a, b := s.queue(ctx, creating(large)), s.queue(ctx, creating(large))
	s.gate.release()
	a().must(t)
	b().must(t)
	wantEqual(t, len(contentsOf(t, s.handle())), 3)
}

func TestConcurrentAppendsEachLearnTheirOwnRange(t *testing.T) {
	t.Parallel()
	chat := freshTranscript(t)
	results := make([]result[client.Appended], 12)
	texts := func(i int) []string { return slices.Repeat([]string{fmt.Sprint(i)}, i%3) }
	var writers sync.WaitGroup
	for i := range results {
		writers.Go(func() { results[i] = try(chat.Append(t.Context(), saying(texts(i)...))) })
	}
	writers.Wait()
	for i, appended := range results {
		wantTexts(t, try(chat.Range(t.Context(), appended.must(t).Range)).must(t), texts(i)...)
	}
}

func TestTwentyCreatesAtOnceFromTwoClientsGiveTwentyItems(t *testing.T) {
	t.Parallel()
	a := freshMemories(t)
	handles := []*rawMemories{a, memoriesAt(t, clientOf(t, env.Config()), a.Ref())}
	var want []string
	var writers sync.WaitGroup
	for i := range 20 {
		content := fmt.Sprintf("%02d", i)
		want = append(want, content)
		writers.Go(func() {
			applied, err := handles[i%2].Apply(t.Context(), creating(content))
			if err != nil || len(applied.Changes) != 1 {
				t.Errorf("creating %s: %+v, %v", content, applied, err)
				return
			}
			if item, err := a.Read(t.Context(), applied.Changes[0].ID); err != nil || item.Content != content {
				t.Errorf("the id given for %s leads to %q, %v", content, item.Content, err)
			}
		})
	}
	writers.Wait()
	wantEqual(t, slices.Sorted(slices.Values(contentsOf(t, a))), want)
}

func TestLargeWritesInARowWaitForTheFoldAndAreSentOnce(t *testing.T) {
	t.Parallel()
	p := startFaultyProxy(t)
	m := memoriesAt(t, p.client, freshRef(t))
	for range 4 {
		try(m.Apply(t.Context(), bulkNotes(150))).must(t)
	}
	wantEqual(t, p.patches.Load(), 4)
}
