package commands

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Order is the resourceVersion at which a command was created. Unlike a timestamp it has no ties and
// needs no clock. The first write after the creation notes it: the controller's, or else the webhook's.
func Order(c v1alpha1.Command) string {
	return cmp.Or(c.GetStatus().Order, c.GetAdmission().Order, c.GetResourceVersion())
}

// Compare orders commands of one kind by their creation.
func Compare(a, b v1alpha1.Command) int {
	x, y := Order(a), Order(b) // decimal numbers, so the shorter is the smaller
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
}

// guard is the first request of every write. It changes nothing, and fails on a namesake of the target.
// The id stays out of the commands' own requests, so that each has the same digest as when it is sent directly.
func guard(id string) v1alpha1.Request {
	return v1alpha1.Request{Expected: &v1alpha1.Expected{ID: id}}
}

var guardBytes = encodedBytes(guard(uuid.Nil.String())) + len("[")

// encodedBytes is what a request adds to a list as the API server encodes it.
func encodedBytes(request v1alpha1.Request) int {
	text, _ := json.Marshal(request) // it was decoded from JSON
	return len(text) + len(",")
}

// Batch is how many commands from the front of a queue one write can carry. It ends before any later copy.
func Batch(queue []v1alpha1.Command) int {
	size := guardBytes
	for i, c := range queue {
		size += encodedBytes(requestOf(c, c.GetAdmission()))
		if i > 0 && (size > journal.MaxRequestBytes || i+1 == journal.MaxRequests || c.GetAdmission().Copy) {
			return i
		}
	}
	return len(queue)
}

// Requests is the write that runs a batch on the entity with this id.
func Requests(id string, batch []v1alpha1.Command) []v1alpha1.Request {
	requests := []v1alpha1.Request{guard(id)}
	for _, c := range batch {
		requests = append(requests, requestOf(c, c.GetAdmission()))
	}
	return requests
}

// Verdict is what to do about a refused batch. The zero Verdict is to wait and send it again.
type Verdict struct {
	// Prefix, if not 0, is the number of commands to send without the rest.
	Prefix int
	// Final, if not nil, is why the first command will never run.
	Final *refusal.Error
}

// Judge decides about the refusal of a batch of n commands. Only the first can be refused for good:
// a later one was judged on effects that were not committed, and shared the write's limits.
func Judge(refused *refusal.Error, n int) Verdict {
	// Request 0 is the guard, so the first command is request 1.
	switch index, own := refused.Blame(); {
	case index > 1:
		return Verdict{Prefix: min(index, n) - 1}
	case index == 1 && !isTransient(refused.Reason):
		own.Field = strings.TrimSuffix("spec."+own.Field, ".")
		return Verdict{Final: own}
	case index < 0 && refused.Reason == v1alpha1.ReasonTooLarge && n == 1:
		return Verdict{Final: refused}
	case index < 0 && refused.Reason == v1alpha1.ReasonTooLarge:
		return Verdict{Prefix: n / 2}
	}
	return Verdict{}
}

func isTransient(reason v1alpha1.Reason) bool {
	return reason == v1alpha1.ReasonBusy || reason == v1alpha1.ReasonCorrupt || reason == v1alpha1.ReasonForbidden
}
