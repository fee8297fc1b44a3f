package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

type rawHead struct {
	rawObject
	Status v1alpha1.HeadStatus `json:"status"`
}

// headWrite is a create or an update of a head. On create, old is empty.
type headWrite struct {
	*review
	raw, old rawHead
	// head has the submitted spec and requests, and the stored state, which is nil on create.
	head v1alpha1.Head
}

// admitHead works out the state of a Memories or a Transcript after a write, and puts it in the answer.
// The write commits when the API server stores that answer.
func (s *server) admitHead(ctx context.Context, r *review) error {
	raw, old, err := objects[rawHead](r)
	if err != nil {
		return err
	}
	if raw == nil {
		return s.checkProtection(ctx, r, old)
	}
	w := &headWrite{review: r, raw: *raw, old: *cmp.Or(old, &rawHead{})}
	w.ensureName(&w.raw.Metadata)
	if err := w.check(); err != nil {
		return err
	}
	if err := s.authorizeErasures(ctx, w); err != nil {
		return err
	}
	state, err := s.nextState(ctx, w)
	if err == nil {
		err = w.setState(state)
	}
	hasTurn := s.awaitTurn(ctx, w, err == nil && w.changesJournal(state))
	if err != nil {
		return conditions.ExplainBusy(err, w.old.Status)
	}
	if !hasTurn {
		return errContended
	}
	w.commits, w.requestBytes = w.newCommits(state), len(w.raw.Requests)
	s.reportLimit(w, state)
	s.keepFinalizer(r, &w.raw.Metadata, w.old.Metadata.Finalizers, v1alpha1.FinalizerArchive)
	if w.old.Metadata.DeletionTimestamp != nil {
		w.eraseManifest()
	} else if w.reapplied() || !bytes.Equal(w.raw.Spec, w.old.Spec) {
		applied := w.raw.Metadata.Annotations[manifest.Annotation]
		if scrubbed := manifest.Scrub(applied, state.DeclaredItems); scrubbed != applied {
			w.setAnnotation(manifest.Annotation, scrubbed)
		}
	}
	return nil
}

// reportLimit answers a dry run that asks for the limit on an entity's size. Any other write is left alone,
// so that the limit is never stored and kubectl diff does not show it.
func (s *server) reportLimit(w *headWrite, state *v1alpha1.State) {
	text, present := w.raw.Metadata.Annotations[budget.LimitAnnotation]
	if present && text == "" && w.isDryRun() {
		limit := s.Places.MaxEntityBytes(w.head.GetSettings(), state)
		w.setAnnotation(budget.LimitAnnotation, strconv.FormatInt(limit, 10))
	}
}

// awaitTurn holds back the answer to requests while earlier ones for the same head are on their way.
// A write in process does not wait: it has its turn at once, or gets none.
func (s *server) awaitTurn(ctx context.Context, w *headWrite, changesJournal bool) bool {
	if w.head.GetState() == nil || len(w.raw.Requests) == 0 || w.isDryRun() {
		return true
	}
	newQueue := func() (*contentionQueue, bool) { return &contentionQueue{}, false }
	queue, _ := s.queues.ComputeIfAbsent(w.old.Metadata.UID, newQueue)
	write := value.Digest(string(w.raw.Requests))
	switch {
	case !changesJournal:
		queue.skip(write)
	case w.inProcess:
		return queue.claim(w.old.Metadata.ResourceVersion)
	default:
		queue.await(ctx, write, w.old.Metadata.ResourceVersion)
	}
	return true
}

// changesJournal reports whether next has more commits than the stored state, or has been folded.
func (w *headWrite) changesJournal(next *v1alpha1.State) bool {
	before := w.head.GetState()
	return before != nil && len(next.Journal) != len(before.Journal)
}

func (w *headWrite) newCommits(next *v1alpha1.State) []v1alpha1.Commit {
	had := len(cmp.Or(w.head.GetState(), &v1alpha1.State{}).Journal)
	return next.Journal[min(had, len(next.Journal)):]
}

// reapplied reports whether kubectl apply has changed its copy of the manifest.
func (w *headWrite) reapplied() bool {
	return w.raw.Metadata.Annotations[manifest.Annotation] != w.old.Metadata.Annotations[manifest.Annotation]
}

// check decodes the write, and refuses whatever is wrong with it regardless of the entity's content.
func (w *headWrite) check() (err error) {
	if err := journal.CheckRequestBytes(len(w.raw.Requests)); err != nil {
		return err
	}
	if err := journal.CheckSpecBytes(len(w.raw.Spec)); err != nil {
		return err
	}
	if w.head, err = w.decodeHead(w.raw.Spec, w.raw.Requests, w.old.State); err != nil {
		return err
	}
	if err := records.CheckSettings(w.head.GetSettings()); err != nil {
		return refusal.Under("spec", err)
	}
	if _, err := search.ParseSettings(w.head.GetSettings()); err != nil {
		return refusal.Under("spec", err)
	}
	if w.reapplied() {
		if err := manifest.CheckHead(w.raw.Metadata.Annotations[manifest.Annotation]); err != nil {
			return err
		}
	}
	return w.disown(w.raw.Metadata.ManagedFields, w.old.Metadata.ManagedFields)
}

// decodeHead returns a head of the write's kind and metadata with these parts.
func (w *headWrite) decodeHead(spec, requests, state json.RawMessage) (v1alpha1.Head, error) {
	var parsedRequests []v1alpha1.Request
	var parsedState *v1alpha1.State
	if err := decodeStrictly("requests", requests, &parsedRequests); err != nil {
		return nil, err
	}
	if err := decode("state", state, &parsedState); err != nil {
		return nil, err
	}
	metadata := w.raw.Metadata
	metadata.Namespace, metadata.UID = w.Namespace, w.old.Metadata.UID
	if v1alpha1.EntityKind(w.Kind.Kind) == v1alpha1.KindMemories {
		head := &v1alpha1.Memories{ObjectMeta: metadata, Requests: parsedRequests, State: parsedState}
		return head, decodeStrictly("spec", spec, &head.Spec)
	}
	head := &v1alpha1.Transcript{ObjectMeta: metadata, Requests: parsedRequests, State: parsedState}
	return head, decodeStrictly("spec", spec, &head.Spec)
}

// setState puts state in the place of the submitted state and requests, and checks the size of the resulting head.
func (w *headWrite) setState(state *v1alpha1.State) error {
	text := w.old.State
	if state != w.head.GetState() {
		var err error
		if text, err = json.Marshal(journal.Packed(state)); err != nil {
			return err
		}
	}
	if len(w.old.State) > 0 && len(w.raw.State) > 0 && !bytes.Equal(w.raw.State, w.old.State) {
		w.warn(journal.StateIgnoredWarning)
	}
	if len(w.raw.Requests) > 0 {
		w.remove("/requests")
	}
	w.set("/state", text)
	if isUpkeep(w.head.GetRequests()) {
		return nil
	}
	size := len(w.Object.Raw) - len(w.raw.Requests) - len(w.raw.State) + len(text)
	if w.head.GetState() == nil && state.Restoring {
		return journal.CheckRestoredHeadBytes(size)
	}
	return journal.CheckHeadBytes(cmp.Or(w.head.GetState(), &v1alpha1.State{}), len(w.OldObject.Raw), size)
}

// checkProtection refuses to delete a protected head, unless the delete is the clean-up of a failed restore.
func (s *server) checkProtection(ctx context.Context, r *review, old *rawHead) error {
	var settings v1alpha1.Settings
	if err := decode("spec", old.Spec, &settings); err != nil {
		return err
	}
	if !settings.DeletionProtection {
		return nil
	}
	if undoesRestore(r, old) {
		entity := v1alpha1.Subject{Kind: v1alpha1.EntityKind(r.Kind.Kind), Name: old.Metadata.Name}
		return s.authorizeRestore(ctx, r, "spec.deletionProtection", entity)
	}
	return refusal.New(v1alpha1.ReasonForbidden, "spec.deletionProtection",
		"%q is protected; set this to false before deleting it", old.Metadata.Name)
}

// undoesRestore reports whether a delete names the exact version of a head that is not verified.
// A plain delete names none, so a head that waits for its Pages stays protected against a prune.
func undoesRestore(r *review, old *rawHead) bool {
	var state v1alpha1.State
	var options metav1.DeleteOptions
	if json.Unmarshal(old.State, &state) != nil || json.Unmarshal(r.Options.Raw, &options) != nil {
		return false
	}
	only := options.Preconditions
	return state.Restoring && only != nil && only.ResourceVersion != nil &&
		*only.ResourceVersion == old.Metadata.ResourceVersion
}

// eraseManifest takes the declared content, and every copy of it, out of a head that is being deleted.
func (w *headWrite) eraseManifest() {
	if len(w.raw.Spec) > 0 {
		w.set("/spec", manifest.WithoutContent(w.head))
	}
	for name := range w.raw.Metadata.Annotations {
		if manifest.HoldsCopy(name) {
			w.remove(metadataPath("annotations", name))
		}
	}
}
