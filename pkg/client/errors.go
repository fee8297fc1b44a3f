package client

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// One error for each reason of a [RefusedError]. Test for them with [errors.Is].
var (
	// ErrBasisConflict means that the entity has moved on from the expected basis, or an item from its etag,
	// or that a namesake has replaced the entity.
	ErrBasisConflict = errors.New("basis conflict")
	// ErrOperationConflict means that the operation was used for a different request.
	ErrOperationConflict = errors.New("operation conflict")
	// ErrInvalid means that the input is malformed.
	ErrInvalid = errors.New("invalid input")
	// ErrContractViolation means that a value breaks the content contract.
	ErrContractViolation = errors.New("contract violation")
	// ErrTargetNotFound means that an item, a message or something else that the input names does not exist.
	ErrTargetNotFound = errors.New("target not found")
	// ErrDeclared means that the item or message belongs to the entity's manifest.
	ErrDeclared = errors.New("declared in the manifest")
	// ErrTooLarge means that the input passes a size limit.
	ErrTooLarge = errors.New("too large")
	// ErrBusy means that the same call may succeed later.
	ErrBusy = errors.New("busy")
	// ErrCorrupt means that a Page is missing or fails its digest.
	ErrCorrupt = errors.New("corrupt")
	// ErrForbidden means that the user lacks a permission, whether Mnemo or the API server checked it.
	ErrForbidden = errors.New("forbidden")
)

var (
	// ErrNotFound means that the entity does not exist, or is being deleted.
	ErrNotFound = errors.New("not found")
	// ErrUncertain means that a write may have committed, or may yet. The handle then needs a Reload.
	ErrUncertain = writes.ErrUncertain
	// ErrNeedsReload means that a call did nothing, because an earlier write on its handle was uncertain.
	ErrNeedsReload = errors.New("an earlier write on this handle was uncertain; call Reload")
	// ErrClosed means that a call did nothing, because its [Client.Window] is closed.
	ErrClosed = errors.New("the window is closed")
)

var errorsByReason = map[v1alpha1.Reason]error{
	v1alpha1.ReasonBasisConflict:     ErrBasisConflict,
	v1alpha1.ReasonOperationConflict: ErrOperationConflict,
	v1alpha1.ReasonInvalid:           ErrInvalid,
	v1alpha1.ReasonContractViolation: ErrContractViolation,
	v1alpha1.ReasonTargetNotFound:    ErrTargetNotFound,
	v1alpha1.ReasonDeclared:          ErrDeclared,
	v1alpha1.ReasonTooLarge:          ErrTooLarge,
	v1alpha1.ReasonBusy:              ErrBusy,
	v1alpha1.ReasonCorrupt:           ErrCorrupt,
	v1alpha1.ReasonForbidden:         ErrForbidden,
}

// A RefusedError says why Mnemo did not act on a call.
type RefusedError struct {
	Reason v1alpha1.Reason
	// Field is the part of the input at fault, such as changes[2].memoryId, or empty.
	Field   string
	Message string
	// Receipt is the original request's receipt, after an operation conflict.
	Receipt *Receipt
}

func (e *RefusedError) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Is matches the error that stands for the reason, such as [ErrBasisConflict].
func (e *RefusedError) Is(target error) bool { return errorsByReason[e.Reason] == target }

// refuse is refusal.New for an error that goes straight to the caller.
func refuse(reason v1alpha1.Reason, field, format string, args ...any) error {
	return public(refusal.New(reason, field, format, args...))
}

func invalid(field, format string, args ...any) error {
	return refuse(v1alpha1.ReasonInvalid, field, format, args...)
}

// markedError keeps an error's text and chain, and matches one more error.
type markedError struct {
	error
	mark error
}

func (e markedError) Unwrap() []error { return []error{e.mark, e.error} }

// public makes an error of the internal packages, or of the API server, match this package's.
// Every exported function passes its errors through it.
func public(err error) error {
	if _, isPublic := errors.AsType[*RefusedError](err); isPublic || err == nil {
		return err
	}
	if r, ok := errors.AsType[*refusal.Error](storage.Refused(err)); ok {
		refused := &RefusedError{Reason: r.Reason, Field: r.Field, Message: r.Message, Receipt: r.Receipt.DeepCopy()}
		if err.Error() == r.Error() {
			return refused
		}
		return markedError{err, refused}
	}
	switch {
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err):
		// This 404 is for the whole kind, and must not pass for a missing entity.
		return fmt.Errorf("the cluster does not serve Mnemo's API; check that Mnemo is installed: %w", err)
	case apierrors.IsNotFound(err):
		return markedError{err, ErrNotFound}
	case apierrors.IsForbidden(err):
		return markedError{err, ErrForbidden}
	case apierrors.IsTooManyRequests(err), errors.Is(err, journal.ErrSuperseded):
		return markedError{err, ErrBusy}
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return markedError{err, ErrInvalid}
	case apierrors.IsRequestEntityTooLargeError(err):
		return markedError{err, ErrTooLarge}
	}
	return err
}

// publicResult is public for a call that returns a value too.
func publicResult[T any](result T, err error) (T, error) { return result, public(err) }

func errGone(ref storage.Ref) error {
	return apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource(ref.Kind.Resource()).GroupResource(), ref.Name)
}

func errDeleting(ref storage.Ref) error { return fmt.Errorf("%w: it is being deleted", errGone(ref)) }
