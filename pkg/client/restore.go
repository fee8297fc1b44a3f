package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// ErrExists means that a restore or a fork did nothing, because an entity of that kind and name exists.
var ErrExists = errors.New("already exists")

const (
	// undoPatience is how long a restore goes on after its context has ended, to remove what it made.
	undoPatience = time.Minute
	restorePoll  = 50 * time.Millisecond
	// sizeCheckBytes is how much a restore stores before it asks again whether an entity may be this large.
	sizeCheckBytes = 8 << 20
)

// Restore creates the Memories or Transcript that an export holds, under ref's name, and returns once
// the manager has verified it. The entity keeps its id, sequence, receipts, labels, annotations and settings,
// and gets no Records. If ref has an id, it must be the export's.
//
// Beside its original the copy shares an id with it, and each accepts the other's [Basis].
// The Warning of the [Inventory] then says so.
//
// It streams, checks everything that can be proved, and never touches an existing entity ([ErrExists]).
// The namespace must have the export's ContentContract, and the caller needs the verb restore.
// After an error, a cancelled context included, it removes what it made, or says what it could not.
func (c *Client) Restore(ctx context.Context, ref Ref, export io.Reader) (Inventory, error) {
	if err := c.checkOpen(); err != nil {
		return Inventory{}, err
	}
	if err := ref.check(); err != nil {
		return Inventory{}, err
	}
	// Writes get a context that outlasts ctx, since one that was abandoned could land after the clean-up.
	writeCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(undoPatience, stop) })()

	r := &restoration{client: c, ref: ref}
	head, err := r.run(ctx, writeCtx, export)
	if err != nil {
		head, err = r.undo(writeCtx, err)
	}
	if apierrors.IsAlreadyExists(err) {
		err = fmt.Errorf("%s %q %w; restore under another name, or delete it first", r.header.Kind, ref.Name, ErrExists)
	}
	if err != nil {
		return Inventory{}, public(err)
	}
	inventory := inventoryOf(head, r.checker.Counts())
	inventory.Warning = strings.Join(r.warnings, "\n")
	return inventory, nil
}

// A restoration stores the Pages first and the head last, so the entity appears whole or not at all.
type restoration struct {
	client  *Client
	ref     Ref
	header  backup.Header
	checker *backup.Checker

	// folder is where the manager would put the entity's Pages: a folder of the bucket, or empty for the cluster.
	folder string
	// pages names every Page that may have been created.
	pages []string
	// sent is the state of the head, once that may have been created.
	sent *v1alpha1.State
	// warnings are those that came with the creation of the head.
	warnings []string
}

func (r *restoration) target() storage.Ref { return r.ref.ofKind(r.header.Kind) }

func (r *restoration) subject() v1alpha1.Subject {
	return v1alpha1.Subject{Kind: r.header.Kind, Name: r.ref.Name, ID: r.header.ID}
}

func (r *restoration) place() storage.Place {
	return storage.Place{Namespace: r.ref.Namespace, Subject: r.subject(), Folder: r.folder}
}

func (r *restoration) run(ctx, writeCtx context.Context, export io.Reader) (v1alpha1.Head, error) {
	reader, err := backup.Open(export)
	if err != nil {
		return nil, err
	}
	r.header = reader.Header()
	var builder archive.Builder
	if err := r.prepare(ctx, &builder); err != nil {
		return nil, err
	}
	var state *v1alpha1.State
	err = r.client.store.SavePages(writeCtx, r.place(), func(w archive.Writer) (err error) {
		builder.Writer = w
		builder.Save = func(page archive.Blob) error {
			r.pages = append(r.pages, page.Name)
			return w.Save(page)
		}
		if state, err = reader.Read(r.checker); err == nil {
			state.Bucket = r.folder
			state.Root, err = builder.Finish()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A tool that reorders members may have put some of the header last.
	r.header = reader.Header()
	if err := r.checkPendingContract(ctx); err != nil {
		return nil, err
	}
	err = r.createHead(writeCtx, state, false)
	if err == nil || !writes.IsDefinite(err) {
		r.sent = state
	}
	if err != nil {
		return nil, err
	}
	return r.awaitVerified(ctx)
}

// prepare makes every check that needs no content, so that most failures come before the first Page.
// A dry run of the head tries its name, the caller's rights and the size limit, and tells where its Pages go.
func (r *restoration) prepare(ctx context.Context, builder *archive.Builder) error {
	if r.ref.ID != "" && r.ref.ID != r.header.ID {
		return refusal.New(v1alpha1.ReasonBasisConflict, "id",
			"the export is of entity %s, not %s", r.header.ID, r.ref.ID)
	}
	contracts, err := r.client.store.Contracts(ctx, r.ref.Namespace, r.header.Contract)
	if err != nil {
		return err
	}
	if err := r.checkPendingContract(ctx); err != nil {
		return err
	}
	trial := v1alpha1.State{Format: r.header.StateFormat(), ID: r.header.ID, Contract: r.header.Contract}
	var checkedBytes int64
	r.checker, err = backup.NewChecker(r.header, contracts, func(entry journal.Entry) error {
		trial.Bytes += entry.Size()
		if trial.Bytes-checkedBytes > sizeCheckBytes {
			checkedBytes = trial.Bytes
			if err := r.createHead(ctx, &trial, true); err != nil {
				return err
			}
		}
		if err := builder.Add(entry); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	r.checker.Workers = runtime.GOMAXPROCS(0)
	err = r.createHead(ctx, &trial, true)
	r.folder = trial.Bucket
	return err
}

// checkPendingContract fails now for a contract that the manager would otherwise wait for.
func (r *restoration) checkPendingContract(ctx context.Context) error {
	pin := r.header.PendingContract
	if pin == nil {
		return nil
	}
	contracts, err := r.client.store.Contracts(ctx, r.ref.Namespace, pin)
	if err != nil {
		return err
	}
	_, err = contracts.Pinned(*pin)
	return refusal.Under("pendingContract", err)
}

// createHead sets state.bucket to what the manager has made of it.
func (r *restoration) createHead(ctx context.Context, state *v1alpha1.State, dryRun bool) error {
	state.Name = r.ref.Name
	head := r.header.NewHead(state)
	r.client.label(head)
	request, err := r.client.store.Create(r.target(), head)
	if err != nil {
		return err
	}
	if dryRun {
		// The real create brings the same warnings.
		request.Param("dryRun", metav1.DryRunAll).WarningHandler(rest.NoWarnings{})
	} else {
		request.MaxRetries(0) // A resend would take its own first attempt for another entity.
	}
	result := request.Do(ctx)
	r.warnings = nil
	for _, warning := range result.Warnings() {
		r.warnings = append(r.warnings, warning.Text)
	}
	if err := result.Error(); err != nil || !dryRun {
		return writes.Explain(err)
	}
	answer := storage.NewHead(r.header.Kind)
	if err := result.Into(answer); err != nil {
		return err
	}
	state.Bucket = answer.GetState().Bucket
	return nil
}

func (r *restoration) awaitVerified(ctx context.Context) (head v1alpha1.Head, err error) {
	err = wait.PollUntilContextCancel(ctx, restorePoll, true, func(ctx context.Context) (bool, error) {
		if head, err = r.client.store.Head(ctx, r.target()); err != nil {
			return false, err
		}
		if !r.isOwn(head) {
			return false, errDeleting(r.target())
		}
		stalled := meta.FindStatusCondition(head.GetStatus().Conditions, v1alpha1.ConditionStalled)
		if head.GetState().Restoring && stalled != nil && stalled.Status == metav1.ConditionTrue {
			return false, refusal.New(v1alpha1.ReasonCorrupt, "", "%s", stalled.Message)
		}
		return !head.GetState().Restoring, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the manager to verify the restore: %w", err)
	}
	return head, nil
}

// isOwn reports whether head is the one that this restore sent. Once it is verified, folds may change its root.
func (r *restoration) isOwn(head v1alpha1.Head) bool {
	if r.sent == nil || head.GetDeletionTimestamp() != nil {
		return false
	}
	state := head.GetState()
	return state.ID == r.sent.ID && state.RestoredAt == r.sent.Sequence &&
		(state.Root == r.sent.Root || !state.Restoring)
}
