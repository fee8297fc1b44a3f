package writes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// ErrUncertain means that a write may have committed, or may yet.
var ErrUncertain = errors.New("the outcome of the write is unknown")

// Once calls send, which makes one HTTP request. Its error is ErrUncertain unless that was definitely not executed.
func Once[T any](ctx context.Context, send func(context.Context) (T, error)) (T, error) {
	// A request that never got a connection cannot have reached the API server.
	var dialed, connected atomic.Bool
	result, err := send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if err != nil && !IsDefinite(err) && dialed.Load() && !connected.Load() {
		return result, notExecuted(err)
	}
	return result, Classify(err)
}

// Classify returns the error of a write as ErrUncertain, unless it rules out that the write was executed.
func Classify(err error) error {
	if err == nil || IsDefinite(err) {
		return storage.Refused(err)
	}
	return uncertain(Explain(err))
}

// IsDefinite reports whether err is an answer that rules out a commit.
func IsDefinite(err error) bool {
	if _, refused := errors.AsType[*refusal.Error](storage.Refused(err)); refused {
		return true
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return false
	}
	// Proxies answer 408 and 499 for a request that they may have passed on.
	code := status.ErrStatus.Code
	return code >= http.StatusBadRequest && code < 499 && code != http.StatusRequestTimeout
}

// IsBusy reports whether err says that nothing was done, and that the same call may succeed later.
func IsBusy(err error) bool {
	return refusal.Is(err, v1alpha1.ReasonBusy) || apierrors.IsTooManyRequests(err)
}

// Explain returns the refusal that an error of the API server carries, or adds advice if the manager was not reached.
// The API server reports that with no reason or cause of its own, so only its text tells.
func Explain(err error) error {
	if apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook") {
		return fmt.Errorf("the API server could not call an admission webhook; "+
			"check that Mnemo's manager is running and ready: %w", err)
	}
	if apierrors.IsServiceUnavailable(err) && strings.Contains(err.Error(), "error trying to reach service") {
		return fmt.Errorf("the API server could not call the data API; "+
			"check that Mnemo's manager is running and ready: %w", err)
	}
	return storage.Refused(err)
}

func uncertain(cause error) error { return fmt.Errorf("%w: %w", ErrUncertain, cause) }

func notExecuted(cause error) error { return fmt.Errorf("the write was not executed: %w", cause) }
