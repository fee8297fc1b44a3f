package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

var sourceResources = map[view.Kind]schema.GroupResource{
	view.Memories:   {Group: v1alpha1.GroupVersion.Group, Resource: v1alpha1.KindMemories.Resource()},
	view.Transcript: {Group: v1alpha1.GroupVersion.Group, Resource: v1alpha1.KindTranscript.Resource()},
	view.ConfigMap:  {Resource: "configmaps"},
}

type viewAdmission struct {
	*server
	// authenticated is true if the caller is known to be the API server. Anyone else may have made up the
	// review's user, and so gets no capture and is not told which members exist.
	authenticated bool
}

func (s viewAdmission) admit(ctx context.Context, r *review) error {
	if r.SubResource != "" {
		if s.isManager(r) {
			return nil
		}
		// A forged status could keep deleted text, and a cleared one would have a Once View captured again.
		return refusal.New(v1alpha1.ReasonForbidden, "status", "only Mnemo's manager writes the status of a View")
	}
	submitted, old, err := objects[v1alpha1.View](r)
	if err != nil {
		return err
	}
	if old != nil {
		if err := s.authorizeAnswer(ctx, r, old); err != nil {
			return err
		}
	}
	if submitted == nil {
		return nil
	}
	if submitted.Spec.Mode == v1alpha1.ViewInline && !s.authenticated {
		return refusal.New(v1alpha1.ReasonForbidden, "spec.mode", "Inline needs Mnemo's aggregated API, "+
			"data.mnemo.dev, since only there can the manager tell who asks; install it, or use the mode Once")
	}
	newSpec, err := checkSpecFields(r)
	if err != nil {
		return err
	}
	if err := s.keepCapture(r, submitted, old, newSpec); err != nil {
		return err
	}
	if old == nil {
		// A View that is not stored has neither yet, whatever was submitted.
		submitted.UID, submitted.Generation = "", 0
	}
	submitted.Namespace = r.Namespace
	if err := s.checkView(ctx, r, submitted, old); err != nil {
		return err
	}
	if applied := submitted.Annotations[manifest.Annotation]; manifest.ScrubView(applied) != applied {
		r.setAnnotation(manifest.Annotation, manifest.ScrubView(applied))
	}
	if submitted.Expected != nil {
		r.remove("/expected")
	}
	if submitted.Spec.Mode == v1alpha1.ViewInline {
		return s.answerInline(ctx, r, submitted)
	}
	if submitted.Capture != nil {
		r.remove("/capture")
	}
	return r.disown(submitted.ManagedFields, cmp.Or(old, &v1alpha1.View{}).ManagedFields)
}

// checkSpecFields reports whether a write gives a View a new spec, and refuses an unknown field in that.
// If the field were dropped, a misspelt where would select everything.
func checkSpecFields(r *review) (newSpec bool, err error) {
	submitted, old, err := objects[rawObject](r)
	if err != nil || old != nil && bytes.Equal(old.Spec, submitted.Spec) {
		return false, err
	}
	return true, decodeStrictly("spec", submitted.Spec, &v1alpha1.ViewSpec{})
}

// checkView checks the spec and the basis, and that the writer may read the sources. It skips a write that only
// changes metadata, so that no state of the sources can keep a View from being deleted.
func (s viewAdmission) checkView(ctx context.Context, r *review, submitted, old *v1alpha1.View) error {
	if old != nil && submitted.Expected == nil && equality.Semantic.DeepEqual(old.Spec, submitted.Spec) {
		return nil
	}
	spec, err := json.Marshal(submitted.Spec)
	if err != nil {
		return err
	}
	if err := view.CheckSpecBytes(len(spec)); err != nil {
		return err
	}
	if err := view.Validate(submitted.Spec); err != nil {
		return err
	}
	if err := s.authorizeSources(ctx, r, submitted.Spec); err != nil {
		return err
	}
	if submitted.Spec.Mode == v1alpha1.ViewInline {
		if old != nil || !r.isDryRun() {
			return refusal.Invalid("spec.mode", "Inline is only for a dry-run create of a new name: "+
				"POST with ?dryRun=All, or use kubectl create --dry-run=server")
		}
		return nil
	}
	if submitted.Expected != nil {
		// The basis is that of the View before this write. A refusal describes those sources, so they need get too.
		before := cmp.Or(old, submitted)
		if err := s.authorizeSources(ctx, r, before.Spec); err != nil {
			return err
		}
		if err := s.Capturer.Check(ctx, before, *submitted.Expected); err != nil {
			return err
		}
	}
	if view.WasRestored(submitted) {
		// Its members were there when it was captured. One that has been deleted since is erased, and no error.
		return nil
	}
	mayRead := func(view.Kind) bool { return s.authenticated }
	unchecked, err := s.Capturer.CheckAdded(ctx, cmp.Or(old, &v1alpha1.View{}).Spec, submitted, mayRead)
	for _, reason := range unchecked {
		r.warn(fmt.Sprintf("new members were not checked: %v", reason))
	}
	return err
}

// authorizeSources requires get on every source, or a View would let its writer read with the manager's rights.
func (s *server) authorizeSources(ctx context.Context, r *review, spec v1alpha1.ViewSpec) error {
	checked := sets.New[view.Target]()
	for i, source := range spec.Sources {
		target := view.TargetOf(source)
		if resource, stored := sourceResources[target.Kind]; stored && !checked.Has(target) {
			checked.Insert(target)
			if err := s.authorize(ctx, r, "", "get", rbacObject{resource, target.Name}); err != nil {
				return refusal.At("spec.sources", i, err)
			}
		}
	}
	return nil
}

// authorizeAnswer guards the entries that the API server sends back with its answer to an update or a delete.
func (s *server) authorizeAnswer(ctx context.Context, r *review, stored *v1alpha1.View) error {
	err := s.authorize(ctx, r, "", "get", mnemoObject("views", stored.Name))
	if refusal.Is(err, v1alpha1.ReasonForbidden) {
		err = s.authorizeSources(ctx, r, stored.Spec)
		return refusal.Add(err, ", or on the View, since the answer shows its entries")
	}
	return err
}

// keepCapture sets what a Once View keeps outside its status, whatever was submitted: the field restored and the
// fingerprint of its capture. Both come from the dump that the View is created from, and last as long as its spec.
// Whoever creates a View needs get on its sources, and so can show nothing that they could not read.
func (s *server) keepCapture(r *review, submitted, old *v1alpha1.View, newSpec bool) error {
	var restored *v1alpha1.Capture
	var fingerprint string
	switch {
	case old == nil:
		var err error
		if restored, fingerprint, err = view.FromDump(submitted); err != nil {
			return err
		}
	case newSpec: // Both are dropped.
	case s.isManager(r):
		return nil
	default:
		restored, fingerprint = old.Restored, old.Annotations[view.FingerprintAnnotation]
	}
	if restored != nil {
		r.set("/restored", restored)
	} else if submitted.Restored != nil {
		r.remove("/restored")
	}
	if name := view.FingerprintAnnotation; submitted.Annotations[name] != fingerprint {
		submitted.Annotations = r.setEntry("annotations", submitted.Annotations, name, fingerprint)
	}
	return nil
}

// maxHeldBytes is the size of the largest View whose refusal is held back. Larger ones would take too much memory.
const maxHeldBytes = 16 << 10

// answerInline puts the capture of an Inline View in the answer.
//
// If the queue is full, the refusal is held back for as long as a caller may wait in the queue. A caller that is
// refused at once retries at once, and a few hundred of those keep the API server too busy to serve other namespaces.
func (s *server) answerInline(ctx context.Context, r *review, inline *v1alpha1.View) error {
	options := view.Options{MaxBytes: view.MaxEntryBytes, Expected: inline.Expected}
	captured, err := s.Capturer.Capture(ctx, inline, options)
	if errors.Is(err, queue.ErrFull) && len(r.Object.Raw) <= maxHeldBytes {
		held, cancel := context.WithTimeout(ctx, query.Patience)
		defer cancel()
		<-held.Done()
	}
	r.set("/capture", captured)
	return err
}
