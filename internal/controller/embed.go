package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
)

const (
	// embedGap is the least time between two turns that catch up, so that writes in quick succession share one.
	embedGap = time.Second
	// After a failure the pause doubles from embedGap to longestEmbedPause, however often the head is written.
	longestEmbedPause = 30 * time.Second
	// dimensionsCheck is how often the leader looks at whether the embedder's vectors have changed their length.
	dimensionsCheck = 2 * time.Second
)

// embedding gives one entity's texts their vectors, after their commits and with no lock held. It works in turns:
//
//  1. The backlog finds some texts that lack their vectors (embed_backlog.go).
//  2. The embedder makes those.
//  3. They go into the archive under a new root, as a fold's entries do (embed_store.go).
//
// Once none is missing, state.vectors says so, and no later leader looks again.
type embedding struct {
	backlog   backlog
	notBefore time.Time
	pause     time.Duration
}

func hasEmbeddingWork(head v1alpha1.Head) bool {
	isReported := meta.FindStatusCondition(head.GetStatus().Conditions, v1alpha1.ConditionEmbedded) != nil
	return isUsable(head) && (journal.IsSemantic(head.GetSettings()) || head.GetState().Vectors != nil || isReported)
}

func (d deps) embeddingStep(head v1alpha1.Head) (upkeep.VectorStep, vector.Space) {
	if d.Embedder == nil {
		return upkeep.NextVectorStep(head, nil)
	}
	return upkeep.NextVectorStep(head, new(d.Embedder.Space()))
}

func (p *pass) reportEmbedding(problem conditions.Problem) {
	p.noteAndReport(func(f *conditions.Findings) { f.Embedding = problem })
}

func embedTexts(ctx context.Context, p *pass) (ctrl.Result, error) {
	e := &p.embedding
	switch step, _ := p.embeddingStep(p.head); step {
	case upkeep.VectorsDone:
		p.reportEmbedding(conditions.Problem{})
		return ctrl.Result{}, nil
	case upkeep.VectorsImpossible:
		p.reportEmbedding(conditions.NoEmbedder)
		return ctrl.Result{}, nil
	case upkeep.EmbedTexts:
		if wait := e.notBefore.Sub(p.Clock.Now()); wait > 0 {
			return ctrl.Result{RequeueAfter: wait}, nil
		}
	}
	next, err := e.takeStep(ctx, p)
	if isOutdated(err) || ctx.Err() != nil {
		return ctrl.Result{RequeueAfter: lockRetry}, nil
	}
	if err == nil {
		e.pause = 0
		return ctrl.Result{RequeueAfter: next}, nil
	}
	e.pause = min(max(2*e.pause, embedGap), longestEmbedPause)
	failure := embedder.AsCallError(err)
	said := cmp.Or(failure, &embedder.CallError{})
	log.FromContext(ctx).Error(err, "Could not embed the texts of an entity", "detail", said.Detail)
	p.reportEmbedding(e.backlog.count().Problem(err, failure != nil))
	wait := max(e.pause, said.Pause)
	e.notBefore = p.Clock.Now().Add(wait)
	return ctrl.Result{RequeueAfter: wait}, nil
}

// takeStep returns when to take the next, or 0 if a change of the head will say so.
func (e *embedding) takeStep(ctx context.Context, p *pass) (next time.Duration, _ error) {
	// The informer may not show the last step yet, and a turn that started from there would embed its texts again.
	head, err := p.reread(ctx, p.head)
	if err != nil {
		return 0, err
	}
	switch step, space := p.embeddingStep(head); step {
	case upkeep.BeginVectors:
		*e = embedding{}
		return 0, p.markVectors(ctx, upkeep.VectorsAt(space, 0))
	case upkeep.RemoveVectors:
		return 0, p.removeVectors(ctx)
	case upkeep.EmbedTexts:
		if upkeep.VectorsMustWait(head) {
			return embedGap, nil
		}
		return e.takeTurn(ctx, p, head, space)
	}
	return 0, nil
}

func (e *embedding) takeTurn(
	ctx context.Context, p *pass, head v1alpha1.Head, space vector.Space,
) (next time.Duration, _ error) {
	b, started := &e.backlog, p.Clock.Now()
	t, err := b.nextTurn(ctx, p, head, space)
	if errors.Is(err, errStillCounting) {
		return time.Millisecond, nil
	}
	if err == nil && len(t.texts) > 0 {
		err = p.CheckVectors(head.GetNamespace(), budget.UsageOfVectors(head.GetState(), t.parts, space.Dimensions))
	}
	if err != nil {
		return 0, err
	}
	outcomes, failure := e.embed(ctx, p, t)
	made := b.takeIn(t, outcomes, space.Model, p.Clock.Now())
	var complete int64
	if left := b.count(); left.Waiting+left.Refused == 0 {
		complete, b.refusalPause = head.GetState().Sequence, 0
		clear(b.refused)
	}
	if err := cmp.Or(p.storeVectors(ctx, head, made, space, complete), failure); err != nil {
		return 0, err
	}
	p.reportEmbedding(b.count().Problem(nil, false))
	if t.isFull() {
		return time.Millisecond, nil
	}
	e.notBefore = started.Add(embedGap)
	if b.count().Waiting > 0 {
		return embedGap, nil
	}
	return b.untilRetry(p.Clock.Now()), nil
}

// embed reports the backlog only if the embedder takes a while, so that an ordinary write costs no status write.
func (e *embedding) embed(ctx context.Context, p *pass, t turn) (outcomes []embedder.Outcome, err error) {
	if len(t.texts) == 0 {
		return nil, nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		outcomes, err = p.Embedder.Texts(ctx, t.contents())
	}()
	select {
	case <-done:
	case <-p.Clock.After(embedGap):
		if e.pause == 0 { // or the cause of the last failure would give way at each attempt
			p.reportEmbedding(e.backlog.count().Problem(nil, false))
		}
		<-done
	}
	return outcomes, err
}

// followDimensions returns a task that wakes the entities with vectors when those of the embedder change their length.
// A search is often the first to find that out, and no head changes then.
func (a *allHeads) followDimensions() func(context.Context) {
	var known vector.Space
	isOutdated := func(head v1alpha1.Head) bool {
		step, _ := a.embeddingStep(head)
		return step == upkeep.BeginVectors
	}
	return func(ctx context.Context) {
		wake := func(p *pass) { p.wakeEmbedding(p.key, 0) }
		if space := a.Embedder.Space(); space != known && a.each(ctx, "", isOutdated, wake) == nil {
			known = space
		}
	}
}
