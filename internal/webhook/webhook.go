// Package webhook is Mnemo's admission: for each write it gathers the facts, calls the core and answers.
//
// It stores nothing, since the API server calls it again on every retry and on dry runs.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/contractcache"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
)

// patience is below the timeoutSeconds of the webhook configurations,
// so that a slow write gets a definite refusal and not an unknown outcome.
const patience = 25 * time.Second

// Options is what admission depends on.
type Options struct {
	Store      *storage.Store
	Contracts  *contractcache.Cache
	Capturer   *query.Capturer
	Meter      *etcdmeter.Meter
	Namespaces Namespaces
	// Manager is the manager's own user name.
	Manager        string
	MaxEntityBytes int64
	// Schemas returns the OpenAPI schema of each CRD, by kind.
	Schemas func() (map[string]*spec.Schema, error)
	// Answered is told of each call. The reason is empty if the write was allowed.
	Answered func(resource string, took time.Duration, reason v1alpha1.Reason)
}

type server struct {
	Options
	client client.Client
	// live reads from the API server, never from an informer.
	live       client.Reader
	now        func() time.Time
	turnstiles turnstiles
}

// Setup serves admission for every kind at /admit/<resource>. Those paths do not know who calls, so none of
// their answers holds content. It returns the whole admission of Views, which is only for a path that does know.
func Setup(mgr ctrl.Manager, o Options) (admitView http.Handler) {
	s := &server{Options: o, client: mgr.GetClient(), live: mgr.GetAPIReader(), now: time.Now, turnstiles: newTurnstiles()}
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
		mgr.GetWebhookServer().Register("/admit/"+resource, s.hook(log, resource, admit))
	}
	return s.hook(log, "views", viewAdmission{server: s, authenticated: true}.admit)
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

// hook answers the calls for one resource. That is the path's, since a metric's label must not come from the caller.
func (s *server) hook(log logr.Logger, resource string, admit admitFunc) *admission.Webhook {
	admit = s.confine(admit)
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		log := log.WithValues("resource", resource, "namespace", request.Namespace, "name", request.Name,
			"operation", request.Operation, "user", request.UserInfo.Username)
		ctx, cancel := context.WithTimeout(logr.NewContext(ctx, log), patience)
		defer cancel()
		began := time.Now()
		v, err := s.decide(ctx, resource, admit, request)
		if err != nil {
			refused := storage.AsRefusal(err)
			logRefusal(log, refused, err)
			s.Answered(resource, time.Since(began), refused.Reason)
			return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: new(refused.Status())}}
		}
		log.V(1).Info("Admitted a write")
		s.Answered(resource, time.Since(began), "")
		response := admission.ValidationResponse(true, "").WithWarnings(v.warnings...)
		response.Result.Code, response.Patches = http.StatusOK, v.patch
		return response
	})}
}

// decide makes the checks of the write's kind, and then those of every kind.
func (s *server) decide(ctx context.Context, resource string, admit admitFunc, request admission.Request) (v verdict, err error) {
	if err := admit(ctx, request, &v); err != nil {
		return v, err
	}
	if err := s.checkSchema(request, &v); err != nil {
		return v, err
	}
	return v, s.checkBudget(resource, request, v.change)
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
