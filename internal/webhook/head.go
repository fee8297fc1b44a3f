package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// rawHead keeps a head's parts as the API server encoded them, which is how their limits are counted.
type rawHead struct {
	Metadata metav1.ObjectMeta   `json:"metadata"`
	Spec     json.RawMessage     `json:"spec"`
	Requests json.RawMessage     `json:"requests"`
	State    json.RawMessage     `json:"state"`
	Status   v1alpha1.HeadStatus `json:"status"`
}

// headWrite is a create or an update of a head. On create, old is empty.
type headWrite struct {
	admission.Request
	raw, old rawHead
	// head has the submitted spec and requests, and the stored state, which is nil on create.
	head v1alpha1.Head
}

func (s *server) admitHead(ctx context.Context, request admission.Request, v *verdict) error {
	raw, old, err := objects[rawHead](request)
	if err != nil {
		return err
	}
	if raw == nil {
		return s.checkProtection(ctx, request, old)
	}
	w := &headWrite{Request: request, raw: *raw, old: *cmp.Or(old, &rawHead{})}
	ensureName(&w.raw.Metadata, v)
	if err := w.check(v); err != nil {
		return err
	}
	state, err := s.nextState(ctx, w, v)
	if err == nil {
		err = w.store(state, v)
	}
	s.takeTurn(ctx, w, err == nil && w.changes(state))
	if err != nil {
		return explainBusy(err, w.old.Status)
	}
	v.change = w.change(state)
	s.reportLimit(w, v)
	s.keepFinalizer(request, &w.raw.Metadata, w.old.Metadata.Finalizers, v1alpha1.FinalizerArchive, v)
	if w.old.Metadata.DeletionTimestamp != nil {
		w.eraseManifest(v)
		return nil
	}
	if applied := w.raw.Metadata.Annotations[manifest.Annotation]; w.reapplied() || !bytes.Equal(w.raw.Spec, w.old.Spec) {
		if scrubbed := manifest.Scrub(applied, state.DeclaredItems); scrubbed != applied {
			setAnnotation(manifest.Annotation, scrubbed, v)
		}
	}
	return nil
}

// reportLimit answers a dry run that asks for the limit on an entity's size. Any other write is left alone,
// so that the limit is never stored and kubectl diff does not show it.
func (s *server) reportLimit(w *headWrite, v *verdict) {
	text, present := w.raw.Metadata.Annotations[budget.LimitAnnotation]
	if present && text == "" && isDryRun(w.Request) {
		setAnnotation(budget.LimitAnnotation, strconv.FormatInt(s.MaxEntityBytes, 10), v)
	}
}

// takeTurn holds back the answer to requests while earlier ones for the same head are on their way.
func (s *server) takeTurn(ctx context.Context, w *headWrite, changes bool) {
	if w.head.GetState() == nil || len(w.raw.Requests) == 0 || isDryRun(w.Request) {
		return
	}
	turnstile, write := s.turnstiles.of(w.old.Metadata.UID), value.Digest(string(w.raw.Requests))
	if changes {
		turnstile.await(ctx, write, w.old.Metadata.ResourceVersion)
	} else {
		turnstile.pass(write)
	}
}

// changes reports whether next has a commit more than the stored state, or has been folded.
func (w *headWrite) changes(next *v1alpha1.State) bool {
	before := w.head.GetState()
	return before != nil && len(next.Journal) != len(before.Journal)
}

func (w *headWrite) reapplied() bool {
	return w.raw.Metadata.Annotations[manifest.Annotation] != w.old.Metadata.Annotations[manifest.Annotation]
}

// check decodes the write, and refuses whatever is wrong with it regardless of the entity's content.
func (w *headWrite) check(v *verdict) (err error) {
	if err := cmp.Or(journal.CheckRequestBytes(len(w.raw.Requests)), journal.CheckSpecBytes(len(w.raw.Spec))); err != nil {
		return err
	}
	if w.head, err = w.typed(w.raw.Spec, w.raw.Requests, w.old.State); err != nil {
		return err
	}
	if err := records.CheckHistory(w.head.GetSettings()); err != nil {
		return refusal.Under("spec", err)
	}
	if w.reapplied() {
		if err := manifest.CheckHead(w.raw.Metadata.Annotations[manifest.Annotation]); err != nil {
			return err
		}
	}
	return disown(w.raw.Metadata.ManagedFields, w.old.Metadata.ManagedFields, v)
}

// typed is a head of the write's kind and metadata with these parts.
func (w *headWrite) typed(spec, requests, state json.RawMessage) (v1alpha1.Head, error) {
	var parsedRequests []v1alpha1.Request
	var parsedState *v1alpha1.State
	err := decodeStrictly("requests", requests, &parsedRequests)
	if err == nil && len(state) > 0 {
		err = decode("state", state, &parsedState, false)
	}
	metadata := w.raw.Metadata
	metadata.Namespace, metadata.UID = w.Namespace, w.old.Metadata.UID
	if v1alpha1.EntityKind(w.Kind.Kind) == v1alpha1.KindMemories {
		head := &v1alpha1.Memories{ObjectMeta: metadata, Requests: parsedRequests, State: parsedState}
		return head, cmp.Or(err, decodeStrictly("spec", spec, &head.Spec))
	}
	head := &v1alpha1.Transcript{ObjectMeta: metadata, Requests: parsedRequests, State: parsedState}
	return head, cmp.Or(err, decodeStrictly("spec", spec, &head.Spec))
}

// store puts state in the place of the submitted state and requests.
func (w *headWrite) store(state *v1alpha1.State, v *verdict) error {
	text := w.old.State
	if state != w.head.GetState() {
		var err error
		if text, err = json.Marshal(state); err != nil {
			return err
		}
	}
	if len(w.old.State) > 0 && len(w.raw.State) > 0 && !bytes.Equal(w.raw.State, w.old.State) {
		v.warnings = append(v.warnings, "state is ignored: change content through spec or requests")
	}
	if len(w.raw.Requests) > 0 {
		v.remove("/requests")
	}
	v.set("/state", text)
	if isUpkeep(w.head.GetRequests()) {
		return nil
	}
	size := len(w.Object.Raw) - len(w.raw.Requests) - len(w.raw.State) + len(text)
	if w.head.GetState() == nil && state.Restoring {
		return journal.CheckRestoredHeadBytes(size)
	}
	return journal.CheckHeadBytes(cmp.Or(w.head.GetState(), &v1alpha1.State{}), len(w.OldObject.Raw), size)
}

// explainBusy adds what the controllers know about why the head is held up.
func explainBusy(err error, status v1alpha1.HeadStatus) error {
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionRecorded} {
		if c := meta.FindStatusCondition(status.Conditions, kind); refusal.Is(err, v1alpha1.ReasonBusy) && c != nil && c.Status == metav1.ConditionFalse {
			return refusal.Add(err, ". "+c.Reason+": "+c.Message)
		}
	}
	return err
}
