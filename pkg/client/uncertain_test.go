package client_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/pkg/client"
)

// faultsAndCommits pairs each way to lose an outcome with the number of commits that it lets through.
var faultsAndCommits = map[string]struct {
	fault   fault
	commits int64
}{
	"request dropped":      {dropRequest, 0},
	"response dropped":     {dropResponse, 1},
	"response cut short":   {cutResponse, 1},
	"503 after the commit": {answerWith(http.StatusServiceUnavailable, true), 1},
	"504 without a commit": {answerWith(http.StatusGatewayTimeout, false), 0},
	"408 after the commit": {answerWith(http.StatusRequestTimeout, true), 1},
	"302 without a commit": {answerWith(http.StatusFound, false), 0},
	"307 after the commit": {answerWith(http.StatusTemporaryRedirect, true), 1},
}

func TestAPlainWriteWithALostOutcomeIsUncertainAndSentOnce(t *testing.T) {
	t.Parallel()
	for name, c := range faultsAndCommits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, p := t.Context(), startFaultyProxy(t)
			m := memoriesAt(t, p.client, freshRef(t))
			p.faults <- c.fault
			try(m.Apply(ctx, creating("tea"))).fails(t, client.ErrUncertain)

			try(m.Apply(ctx, creating("tea"))).fails(t, client.ErrNeedsReload)
			try(m.Snapshot(ctx)).fails(t, client.ErrNeedsReload)
			try(m.ReadKey(ctx, "any")).fails(t, client.ErrNeedsReload)
			wantEqual(t, p.patches.Load(), 1)
			wantEqual(t, try(memoriesAt(t, p.client, m.Ref()).Basis(ctx)).must(t).Sequence, c.commits)

			wantEqual(t, try(m.Reload(ctx)).must(t).Sequence, c.commits)
			wantEqual(t, try(m.Apply(ctx, creating("coffee"))).must(t).After.Sequence, c.commits+1)
		})
	}
}

func TestAFixedWriteResentAfterALostOutcomeIsStoredOnce(t *testing.T) {
	t.Parallel()
	for name, c := range faultsAndCommits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, p, op := t.Context(), startFaultyProxy(t), operation("say")
			chat := transcriptAt(t, p.client, freshRef(t))
			try(chat.Append(ctx, saying("before"))).must(t)
			before := try(chat.Snapshot(ctx)).must(t)
			expect := client.Expect(before.Basis())
			want := client.Receipt{ID: chat.Ref().ID, StartSequence: 1, Sequence: 2, Start: new(int64(1)), Count: new(int64(1))}

			p.faults <- c.fault
			try(chat.AppendFixed(ctx, op, saying("once"), expect)).fails(t, client.ErrUncertain)
			try(chat.AppendFixed(ctx, op, saying("once"), expect)).fails(t, client.ErrNeedsReload)
			wantTexts(t, before, "before")
			for range 2 { // A Reload settles nothing.
				receipt, found, err := chat.Confirm(ctx, op, saying("once"), expect)
				if c.commits == 0 {
					wantError(t, err, client.ErrUncertain)
				} else {
					wantEqual(t, try(found, err).must(t), true)
					wantEqual(t, receipt, want)
				}
				try(chat.Reload(ctx)).must(t)
			}

			wantEqual(t, try(chat.AppendFixed(ctx, op, saying("once"), expect)).must(t), want)
			wantTexts(t, try(chat.Snapshot(ctx)).must(t), "before", "once")
		})
	}
}

// pastDeadline makes a call whose context ends while its patch is held at the proxy.
func pastDeadline(t *testing.T, held heldPatch, call func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-held.arrived; cancel() }()
	err := call(ctx)
	wantError(t, err, client.ErrUncertain)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("%v does not give its cause", err)
	}
}

func TestAPlainWriteCanCommitAfterItsDeadlineAndAReload(t *testing.T) {
	t.Parallel()
	p := startFaultyProxy(t)
	m, held := memoriesAt(t, p.client, freshRef(t)), p.holdNext(t)
	pastDeadline(t, held, func(ctx context.Context) error { return try(m.Apply(ctx, creating("late"))).err })
	wantEqual(t, try(m.Reload(t.Context())).must(t).Sequence, 0)
	held.release()
	<-held.committed
	wantContents(t, m, "late")
	wantEqual(t, p.patches.Load(), 1)
}

func TestAFixedWriteThatArrivesAfterItsResendChangesNothing(t *testing.T) {
	t.Parallel()
	ctx, p, op := t.Context(), startFaultyProxy(t), operation("remember")
	m, held := memoriesAt(t, p.client, freshRef(t)), p.holdNext(t)
	pastDeadline(t, held, func(ctx context.Context) error { return try(m.ApplyFixed(ctx, op, creating("late"))).err })
	try(m.Reload(ctx)).must(t)
	_, _, err := m.Receipt(ctx, op)
	wantError(t, err, client.ErrUncertain)

	receipt := try(m.ApplyFixed(ctx, op, creating("late"))).must(t)
	held.release()
	<-held.committed
	wantContents(t, m, "late")
	stored, _, err := m.Receipt(ctx, op)
	wantEqual(t, try(stored, err).must(t), receipt)
}

func TestOnlyTheSameRequestsBasisConflictSettlesAnUncertainOne(t *testing.T) {
	t.Parallel()
	ctx, p, op := t.Context(), startFaultyProxy(t), operation("remember")
	m := memoriesAt(t, p.client, freshRef(t))
	held := client.Expect(try(m.Basis(ctx)).must(t))
	p.faults <- dropRequest
	try(m.ApplyFixed(ctx, op, creating("tea"), held)).fails(t, client.ErrUncertain)
	try(m.Reload(ctx)).must(t)
	try(m.Apply(ctx, creating("theirs"))).must(t)

	try(m.ApplyFixed(ctx, op, creating("coffee"), held)).fails(t, client.ErrBasisConflict)
	_, _, err := m.Receipt(ctx, op)
	wantError(t, err, client.ErrUncertain)
	try(m.ApplyFixed(ctx, op, creating("tea"), held)).fails(t, client.ErrBasisConflict)
	_, found, err := m.Receipt(ctx, op)
	wantEqual(t, try(found, err).must(t), false)
}

func TestAWriteIsResentAfterA429(t *testing.T) {
	t.Parallel()
	p := startFaultyProxy(t)
	m := memoriesAt(t, p.client, freshRef(t))
	p.faults <- answerWith(http.StatusTooManyRequests, false)
	p.faults <- answerWith(http.StatusTooManyRequests, false)
	try(m.Apply(t.Context(), creating("tea"))).must(t)
	wantEqual(t, p.patches.Load(), 3)
	wantContents(t, m, "tea")
}

func TestADeadlineBetweenResendsIsDefinite(t *testing.T) {
	t.Parallel()
	p := startFaultyProxy(t)
	m := memoriesAt(t, p.client, freshRef(t))
	p.faults <- func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		w.Header().Set("Retry-After", "20")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	wantError(t, try(m.Apply(ctx, creating("tea"))).failure(t, client.ErrBusy), context.DeadlineExceeded)
	wantContents(t, m)
}

func TestAWriteThatNeverLeftIsDefinite(t *testing.T) {
	t.Parallel()
	p := startFaultyProxy(t)
	p.Config.SetKeepAlivesEnabled(false)
	m := memoriesAt(t, p.client, freshRef(t))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	try(m.Apply(ended, creating("tea"))).fails(t, context.Canceled)
	wantContents(t, m)
	wantEqual(t, p.patches.Load(), 0)

	p.Close()
	err := try(m.Apply(t.Context(), creating("tea"))).err
	if err == nil || errors.Is(err, client.ErrUncertain) || !strings.Contains(err.Error(), "not executed") {
		t.Fatalf("with the connection refused, got %v", err)
	}
}

func TestAWriteWithoutTheManagerSaysWhatToCheck(t *testing.T) {
	m := freshMemories(t)
	try(m.Apply(t.Context(), creating("tea"))).must(t)
	env.StopManager(t)
	err := try(m.Apply(t.Context(), creating("coffee"))).failure(t, client.ErrUncertain)
	if !strings.Contains(err.Error(), "check that Mnemo's manager is running") {
		t.Errorf("got %v", err)
	}
	try(m.Reload(t.Context())).must(t)
	wantContents(t, m, "tea")
}
