// Package webhook is Mnemo's admission: for each write it gathers the facts, calls the core and answers.
//
// Each kind is admitted in its own file: Memories and Transcript in head.go, MemoryApply and TranscriptAppend in
// command.go, and the others in contract.go, page.go, record.go and view.go. Every write also passes the checks
// in access.go, schema.go and budget.go.
//
// # Where a write commits
//
// A writer patches requests into a head, which is a Memories or a Transcript. Then:
//
//  1. admitHead, in head.go, decodes the stored and the submitted head. state.go looks up what the requests refer to.
//  2. The core, in internal/memorycore/journal/write.go, runs the requests and appends their commits to the journal.
//  3. admitHead answers with a patch that sets the new state and removes the requests.
//  4. The API server stores the head, if its resourceVersion is still the one that it sent. This compare-and-swap
//     is the commit. If another write came first, the API server starts again at step 1 with the newer head.
//
// So the webhook itself stores nothing: it may be called many times for one write, and is called for dry runs.
// For its own writes the manager can run steps 1 to 3 without being called; see inprocess.go.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/maypok86/otter/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kube-openapi/pkg/validation/spec"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/contractcache"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// timeout is below the timeoutSeconds of the webhook configurations,
// so that a slow write gets a definite refusal and not an unknown outcome.
const timeout = 25 * time.Second

// Options is what admission depends on.
type Options struct {
	Store      *storage.Store
	Contracts  *contractcache.Cache
	Capturer   *query.Capturer
	Meter      *etcdmeter.Meter
	Namespaces Namespaces
	// Manager is the manager's own user name.
	Manager string
	Places  journal.Places
	// Schemas returns the OpenAPI schema of each CRD, by kind.
	Schemas func() (map[string]*spec.Schema, error)
	// Answered is told of each call. The reason is empty if the write was allowed.
	Answered func(resource string, took time.Duration, reason v1alpha1.Reason)
}

type server struct {
	Options
	client client.Client
	// live reads from the API server, never from an informer.
	live   client.Reader
	queues *otter.Cache[types.UID, *contentionQueue]
	large  *queue.Queue
}

// admitFunc adds to the review what must change in a write, or returns why the write is refused.
type admitFunc func(ctx context.Context, r *review) error

// Admission is the parts of admission that others serve.
type Admission struct {
	// View is the whole admission of Views, which is only for a path that knows who calls.
	View http.Handler
	// InProcess admits the manager's own writes to heads.
	InProcess writes.Admitter
}

// Setup serves admission for every kind at /admit/<resource>.
// Those paths do not know who calls, so none of their answers holds content.
func Setup(mgr ctrl.Manager, o Options) Admission {
	s := &server{Options: o, client: mgr.GetClient(), live: mgr.GetAPIReader(), large: queue.NewForLarge(timeout / 2)}
	s.queues = otter.Must(&otter.Options[types.UID, *contentionQueue]{MaximumSize: maxQueues})
	log := mgr.GetLogger().WithName("webhook")
	for resource, admit := range map[string]admitFunc{
		"memories":          s.admitHead,
		"transcripts":       s.admitHead,
		"contentcontracts":  s.admitContract,
		"pages":             s.admitPage,
		"records":           s.admitRecord,
		"memoryapplies":     admitCommand[v1alpha1.MemoryApply, v1alpha1.MemoryApplySpec](s),
		"transcriptappends": admitCommand[v1alpha1.TranscriptAppend, v1alpha1.TranscriptAppendSpec](s),
		"views":             viewAdmission{server: s}.admit,
	} {
		mgr.GetWebhookServer().Register("/admit/"+resource, s.handler(log, resource, admit))
	}
	view := s.handler(log, "views", viewAdmission{server: s, authenticated: true}.admit)
	return Admission{View: view, InProcess: s.admitInProcess}
}

// handler answers the calls for one resource. It does not take the resource from the request,
// since a caller must not be able to choose a metric's label.
func (s *server) handler(log logr.Logger, resource string, admit admitFunc) *admission.Webhook {
	handle := func(ctx context.Context, request admission.Request) admission.Response {
		log := log.WithValues("resource", resource, "namespace", request.Namespace, "name", request.Name,
			"operation", request.Operation, "user", request.UserInfo.Username)
		ctx, cancel := context.WithTimeout(logr.NewContext(ctx, log), timeout)
		defer cancel()
		began := time.Now()
		r := &review{Request: request}
		if err := s.decide(ctx, resource, admit, r); err != nil {
			refused := storage.AsRefusal(err)
			logRefusal(log, refused, err)
			s.Answered(resource, time.Since(began), refused.Reason)
			return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: new(refused.Status())}}
		}
		log.V(1).Info("Admitted a write")
		s.Answered(resource, time.Since(began), "")
		return admission.Patched("", r.patch...).WithWarnings(r.warnings...)
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(handle)}
}

// decide makes the checks of the write's kind, and then those of every kind.
func (s *server) decide(ctx context.Context, resource string, admit admitFunc, r *review) error {
	gate := s.large.Gate(r.Namespace)
	defer gate.Leave()
	if err := s.admitIfServed(storage.WithGate(ctx, gate.Pass), r, admit); err != nil {
		return err
	}
	if err := s.checkSchema(r); err != nil {
		return err
	}
	return s.checkBudget(resource, r)
}

// logRefusal gives the message only where it is about Mnemo's own state. Any other may quote what was submitted.
func logRefusal(log logr.Logger, refused *refusal.Error, cause error) {
	_, decided := errors.AsType[*refusal.Error](cause)
	switch {
	case !decided || refused.Reason == v1alpha1.ReasonCorrupt:
		log.Error(cause, "Could not check a write", "reason", refused.Reason)
	case refused.Reason == v1alpha1.ReasonBusy || refused.Reason == v1alpha1.ReasonForbidden:
		log.Info("Refused a write", "reason", refused.Reason, "cause", refused.Message)
	default:
		log.Info("Refused a write", "reason", refused.Reason)
	}
}
