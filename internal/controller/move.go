package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// After a failure the mover pauses, however often the head is written. It pauses longer if the cluster had no room,
// since each attempt takes that room for a moment.
const moveRetry, refusedMoveRetry = 2 * time.Second, time.Minute

// mover takes one entity's Pages to another place. Writers never wait for it, and it keeps no log:
//
//  1. It copies the Pages in use, while folds go on in the old place.
//  2. It holds folds off, copies what they have added, and swaps the root for one in the new place. That is the commit.
//  3. It deletes the Pages in the other place, and clears state.moving, which admission set when the spec changed.
//
// A move that is called off goes through steps 2 and 3 with the place where the Pages already are. That new root keeps
// an earlier swap, whose outcome is unknown, from committing after its Pages have been deleted.
type mover struct {
	// swapped is true from a swap until the next copy.
	swapped bool
	// The move to failedFor is not tried again before retryAt.
	failedFor string
	retryAt   time.Time
}

func (d deps) destination(head v1alpha1.Head) string {
	return d.Places.Destination(head.GetSettings(), head.GetState())
}

func (d deps) needsMove(head v1alpha1.Head) bool {
	return isUsable(head) && (head.GetState().Moving || head.GetState().Bucket != d.destination(head))
}

func moveEntity(ctx context.Context, p *pass) (ctrl.Result, error) {
	m, to := &p.mover, p.destination(p.head)
	if wait := m.retryAt.Sub(p.Clock.Now()); wait > 0 && m.failedFor == to {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	err, pause := m.move(ctx, p, to), moveRetry
	if isOutdated(err) {
		return ctrl.Result{RequeueAfter: lockRetry}, nil
	}
	if apierrors.IsForbidden(err) || refusal.Is(err, v1alpha1.ReasonTooLarge) {
		err, pause = errors.Join(err, m.settle(ctx, p, p.head.GetState().Bucket)), refusedMoveRetry
	}
	p.noteAndReport(func(f *conditions.Findings) { f.Moving.Update(err, conditions.ReasonMoveFailing) })
	if err == nil {
		return ctrl.Result{}, nil
	}
	log.FromContext(ctx).Error(err, "Could not move an entity")
	m.failedFor, m.retryAt = to, p.Clock.Now().Add(pause)
	return ctrl.Result{RequeueAfter: pause}, nil
}

func (m *mover) move(ctx context.Context, p *pass, to string) error {
	// The informer may not show the last pass yet, or a change of the spec.
	head, err := p.reread(ctx, p.head)
	switch {
	case err != nil || !p.needsMove(head):
		return err
	case p.destination(head) != to:
		return journal.ErrSuperseded
	}
	if err := m.copy(ctx, p, head, to); err != nil {
		return err
	}
	if err := m.settle(ctx, p, to); err != nil {
		return err
	}
	if _, err := p.Writes.Ask(ctx, head, v1alpha1.ManagerRequest{Moving: new(false)}); err != nil {
		return err
	}
	log.FromContext(ctx).Info("An entity's Pages are in their place", "folder", to)
	m.swapped = false
	return nil
}

// copy mirrors head in a folder, unless that is where its Pages are.
func (m *mover) copy(ctx context.Context, p *pass, head v1alpha1.Head, to string) error {
	if head.GetState().Bucket == to {
		return nil
	}
	m.swapped = false
	p.copying.Lock()
	defer p.copying.Unlock()
	isStillWanted := func() error {
		seen := storage.NewHead(p.kind)
		err := p.client.Get(ctx, p.key, seen, client.UnsafeDisableDeepCopy)
		if err != nil || seen.GetUID() != p.uid || !isLive(seen) || p.destination(seen) != to {
			return journal.ErrSuperseded
		}
		return nil
	}
	if err := p.Store.Snapshot(head).Mirror(ctx, storage.PlaceOf(head).In(to), isStillWanted); err != nil {
		return fmt.Errorf("copying the Pages: %w", err)
	}
	return nil
}

// settle makes a folder the place of the Pages, and empties the other place.
func (m *mover) settle(ctx context.Context, p *pass, to string) error {
	if !m.swapped {
		if err := m.swap(ctx, p, to); err != nil {
			return err
		}
		m.swapped = true
	}
	stored, err := p.listPages(ctx, storage.PlaceOf(p.head), true)
	if err != nil {
		return fmt.Errorf("looking for Pages in the other place: %w", err)
	}
	// The head is read after the list, and must be as this pass left it. Then none of these Pages is ever used again,
	// however late its delete arrives: one in the cluster is named by its UID, and one in the bucket by its stay.
	head, err := p.reread(ctx, p.head)
	if err != nil {
		return err
	}
	state := head.GetState()
	if state.Bucket != to || p.destination(head) != p.destination(p.head) {
		return journal.ErrSuperseded
	}
	maps.DeleteFunc(stored, func(at storage.Place, _ []storage.Listed) bool {
		return at.Folder == "" && to == "" || at.Folder != "" && at.Stay >= state.Stay
	})
	return p.deletePages(ctx, stored)
}

func (m *mover) swap(ctx context.Context, p *pass, to string) error {
	p.creating.Lock()
	defer p.creating.Unlock()
	head, err := p.reread(ctx, p.head)
	if err != nil {
		return err
	}
	if p.finalizing || !isLive(head) {
		return journal.ErrSuperseded
	}
	if err := m.copy(ctx, p, head, to); err != nil {
		return err
	}
	move, err := p.Store.Snapshot(head).SaveMove(ctx, storage.PlaceOf(head).In(to))
	if err != nil {
		return fmt.Errorf("storing the new root: %w", err)
	}
	if _, err := p.Writes.Ask(ctx, head, v1alpha1.ManagerRequest{Move: move}); err != nil {
		return err
	}
	p.folder.folded = naming.FoldNumber(move.Root) // A fold of the informer's older head would write to the old place.
	return nil
}
