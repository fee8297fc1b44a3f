// Package webhook is Mnemo's admission: for each write it gathers the facts, calls the core and answers.
//
// It has no side effects, since the API server calls it again on every retry and on dry runs.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/capture"
	"github.com/mnemo-operator/mnemo/internal/contractcache"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/metrics"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// patience is below the timeoutSeconds of the webhook configurations,
// so that a slow write gets a definite refusal and not an unknown outcome.
const patience = 25 * time.Second

// Options is what admission depends on.
type Options struct {
	Store     *store.Store
	Contracts *contractcache.Cache
	Capturer  *capture.Capturer
	// Manager is the manager's own user name.
	Manager        string
	MaxEntityBytes int64
}

type server struct {
	Options
	client client.Client
	// live reads from the API server, never from an informer.
	live       client.Reader
	now        func() time.Time
	turnstiles turnstiles
}

// Setup serves admission for every kind, at /admit/<resource>.
func Setup(mgr ctrl.Manager, o Options) {
	s := &server{Options: o, client: mgr.GetClient(), live: mgr.GetAPIReader(), now: time.Now, turnstiles: newTurnstiles()}
	for resource, admit := range map[string]admitFunc{
		"memories":          s.admitHead,
		"transcripts":       s.admitHead,
		"contentcontracts":  s.admitContract,
		"pages":             s.admitPage,
		"records":           s.admitRecord,
		"memoryapplies":     admitCommand[v1alpha1.MemoryApply, v1alpha1.MemoryApplySpec](s),
		"transcriptappends": admitCommand[v1alpha1.TranscriptAppend, v1alpha1.TranscriptAppendSpec](s),
		"views":             s.admitView,
	} {
		handler := func(ctx context.Context, r admission.Request) admission.Response {
			return admit.handle(ctx, resource, r)
		}
		mgr.GetWebhookServer().Register("/admit/"+resource, &admission.Webhook{Handler: admission.HandlerFunc(handler)})
	}
}

// verdict is the answer to a write that is allowed.
type verdict struct {
	// patch is built by hand: controller-runtime's diff would round numbers through float64.
	patch    []jsonpatch.Operation
	warnings []string
	// change is set for a write to a head.
	change *headChange
}

func (v *verdict) set(path string, value any) {
	v.patch = append(v.patch, jsonpatch.NewOperation("add", path, value))
}

func (v *verdict) remove(path string) {
	v.patch = append(v.patch, jsonpatch.NewOperation("remove", path, nil))
}

// admitFunc fills in the verdict on a write, or returns why it is refused.
type admitFunc func(ctx context.Context, request admission.Request, v *verdict) error

// handle answers one call. The resource is the path's: a label must not come from the caller.
func (admit admitFunc) handle(ctx context.Context, resource string, request admission.Request) admission.Response {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var v verdict
	began := time.Now()
	err := admit(ctx, request, &v)
	if err == nil {
		err = checkSchema(request)
	}
	if err == nil {
		metrics.Admitted(resource, time.Since(began), "")
		response := admission.ValidationResponse(true, "").WithWarnings(v.warnings...)
		response.Result.Code, response.Patches = http.StatusOK, v.patch
		return response
	}
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		// Whatever kept the facts from being gathered, nothing was stored.
		refused = &refusal.Error{Reason: v1alpha1.ReasonBusy, Message: "the write could not be checked; try again: " + err.Error()}
	}
	metrics.Admitted(resource, time.Since(began), refused.Reason)
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: new(refused.Status())}}
}
