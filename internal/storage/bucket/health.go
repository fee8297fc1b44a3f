package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/minio/minio-go/v7"
	"github.com/sony/gobreaker/v2"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	// These are how long a request may take: for a Page, for a large one, and for all the parts of a list.
	patience, largePatience, listPatience = 5 * time.Second, 20 * time.Second, 30 * time.Minute
	// After so many failures in a row, requests of that operation fail at once, and one is tried after each pause.
	failuresToRest, rest = 3, time.Second
	// A request for a Page that takes longer than strainedAfter, or fails, marks the bucket for strainedFor.
	strainedAfter, strainedFor = time.Second, 30 * time.Second
)

func patienceFor(page string) time.Duration {
	if naming.IsLarge(page) {
		return largePatience
	}
	return patience
}

// The operations. Each rests by itself, since a full bucket can still be read and swept.
const opGet, opPut, opList, opDelete = "get", "put", "list", "delete"

// A Cause is why a request failed. Tenants see it in place of the error, which may hold the bucket's address.
type Cause string

// The causes.
const (
	Slow        Cause = "slow"
	Unreachable Cause = "unreachable"
	Full        Cause = "full"
	Denied      Cause = "denied"
	Missing     Cause = "missing"
	Failing     Cause = "failing"
)

// Causes lists them all.
var Causes = []Cause{Slow, Unreachable, Full, Denied, Missing, Failing}

var explanations = map[Cause]string{
	Slow:        "is too slow",
	Unreachable: "cannot be reached",
	Full:        "is full",
	Denied:      "denies the manager access",
	Missing:     "does not exist",
	Failing:     "answers with an error, which is in the manager's log",
}

var errNoBucket = errors.New("the bucket does not exist")

func causeOf(err error) Cause {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	network, isNetwork := errors.AsType[net.Error](err)
	_, isFile := errors.AsType[syscall.Errno](err)
	_, isSocket := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), isNetwork && network.Timeout(), answer.Code == "SlowDown":
		return Slow
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT),
		answer.StatusCode == http.StatusInsufficientStorage, strings.Contains(answer.Code, "Quota"):
		return Full
	case errors.Is(err, fs.ErrPermission), answer.StatusCode == http.StatusForbidden:
		return Denied
	case errors.Is(err, errNoBucket), answer.Code == minio.NoSuchBucket:
		return Missing
	case isSocket, isNetwork && !isFile: // An Errno passes for a net.Error too.
		return Unreachable
	}
	return Failing
}

func unavailable(message string) error {
	return &refusal.Error{Reason: v1alpha1.ReasonBusy, Message: message, Bucket: true}
}

// health keeps a failing bucket from tying up the manager's workers, which entities in the cluster need too.
type health struct {
	operations map[string]*operation
	answered   func(operation string, took time.Duration, cause Cause)
	// strainedAt is in Unix nanoseconds.
	strainedAt atomic.Int64
}

type operation struct {
	breaker *gobreaker.CircuitBreaker[struct{}]
	// cause is that of the last failure.
	cause atomic.Value
}

// errAbandoned is the end of a request that its caller gave up, which says nothing of the bucket.
var errAbandoned = errors.New("abandoned")

func newHealth(answered func(string, time.Duration, Cause)) *health {
	h := &health{operations: map[string]*operation{}, answered: answered}
	for _, name := range []string{opGet, opPut, opList, opDelete} {
		h.operations[name] = &operation{breaker: gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:      rest,
			ReadyToTrip:  func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= failuresToRest },
			IsSuccessful: isAnswer,
			IsExcluded:   func(err error) bool { return errors.Is(err, errAbandoned) },
		})}
	}
	return h
}

func isAnswer(err error) bool { return err == nil || errors.Is(err, errNoKey) }

// do makes one request. Any failure of the bucket comes back as a Busy refusal that names the cause.
func (h *health) do(
	ctx context.Context, name string, patience time.Duration, request func(context.Context) error,
) error {
	op := h.operations[name]
	_, err := op.breaker.Execute(func() (struct{}, error) { return struct{}{}, h.try(ctx, name, patience, request) })
	switch {
	case isAnswer(err):
		return err
	case errors.Is(err, errAbandoned):
		return ctx.Err()
	}
	explanation := explanations[op.cause.Load().(Cause)]
	return unavailable(fmt.Sprintf("the bucket %s; nothing is lost, so try again", explanation))
}

func (h *health) try(ctx context.Context, name string, limit time.Duration, request func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	began, cause := time.Now(), Cause("")
	err := request(timed)
	took := time.Since(began)
	if !isAnswer(err) {
		if ctx.Err() != nil {
			return errAbandoned
		}
		cause = causeOf(err)
		h.operations[name].cause.Store(cause)
		logr.FromContextOrDiscard(ctx).Error(err, "A request to the bucket failed", "operation", name, "cause", cause)
	}
	if cause != "" || limit == patience && took > strainedAfter {
		h.strainedAt.Store(time.Now().UnixNano())
	}
	if h.answered != nil {
		h.answered(name, took, cause)
	}
	return err
}

// IsStrained reports whether the bucket has lately failed or been slow.
func (b *Bucket) IsStrained() bool {
	return b != nil && time.Since(time.Unix(0, b.health.strainedAt.Load())) < strainedFor
}
