package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

var sourceResources = map[view.Kind]schema.GroupResource{
	view.Memories:   resourceOf(v1alpha1.KindMemories),
	view.Transcript: resourceOf(v1alpha1.KindTranscript),
	view.ConfigMap:  {Resource: "configmaps"},
}

type viewAdmission struct {
	*server
	// authenticated is true if the caller is known to be the API server. Anyone else may have made up the
	// review's user, and so gets no capture and is not told which members exist.
	authenticated bool
}

func (s viewAdmission) admit(ctx context.Context, request admission.Request, v *verdict) error {
	if request.SubResource != "" {
		if s.isManager(request) {
			return nil
		}
		// A forged status could keep deleted text, and a cleared one would have a Once View captured again.
		return refusal.New(v1alpha1.ReasonForbidden, "status", "only Mnemo's manager writes the status of a View")
	}
	submitted, old, err := objects[v1alpha1.View](request)
	if err == nil && old != nil {
		err = s.authorizeAnswer(ctx, request, old)
	}
	if err != nil || submitted == nil {
		return err
	}
	if submitted.Spec.Mode == v1alpha1.ViewInline && !s.authenticated {
		return refusal.New(v1alpha1.ReasonForbidden, "spec.mode", "Inline needs Mnemo's aggregated API, data.mnemo.dev, "+
			"since only there can the manager tell who asks; install it, or use the mode Once")
	}
	newSpec, err := checkSpecFields(request)
	if err != nil {
		return err
	}
	if err := s.keepCapture(request, submitted, old, newSpec, v); err != nil {
		return err
	}
	if old == nil {
		// A View that is not stored has neither yet, whatever was submitted.
		submitted.UID, submitted.Generation = "", 0
	}
	submitted.Namespace = request.Namespace
	if err := s.checkView(ctx, request, submitted, old, v); err != nil {
		return err
	}
	if applied := submitted.Annotations[manifest.Annotation]; manifest.ScrubView(applied) != applied {
		setAnnotation(manifest.Annotation, manifest.ScrubView(applied), v)
	}
	if submitted.Expected != nil {
		v.remove("/expected")
	}
	if submitted.Spec.Mode == v1alpha1.ViewInline {
		return s.answerInline(ctx, submitted, len(request.Object.Raw), v)
	}
	if submitted.Capture != nil {
		v.remove("/capture")
	}
	return disown(submitted.ManagedFields, cmp.Or(old, &v1alpha1.View{}).ManagedFields, v)
}

// checkSpecFields reports whether a write gives a View a new spec, and refuses an unknown field in that.
// If the field were dropped, a misspelt where would select everything.
func checkSpecFields(request admission.Request) (newSpec bool, err error) {
	submitted, old, err := objects[struct {
		Spec json.RawMessage `json:"spec"`
	}](request)
	if err != nil || old != nil && bytes.Equal(old.Spec, submitted.Spec) {
		return false, err
	}
	return true, decodeStrictly("spec", submitted.Spec, &v1alpha1.ViewSpec{})
}

// checkView leaves a write to metadata alone, so that no state of the sources can keep a View from being deleted.
func (s viewAdmission) checkView(ctx context.Context, request admission.Request, submitted, old *v1alpha1.View, v *verdict) error {
	if old != nil && submitted.Expected == nil && equality.Semantic.DeepEqual(old.Spec, submitted.Spec) {
		return nil
	}
	spec, err := json.Marshal(submitted.Spec)
	if err = cmp.Or(err, view.CheckSpecBytes(len(spec))); err != nil {
		return err
	}
	if err := view.Validate(submitted.Spec); err != nil {
		return err
	}
	if err := s.authorizeSources(ctx, request, submitted.Spec); err != nil {
		return err
	}
	if submitted.Spec.Mode == v1alpha1.ViewInline {
		if old != nil || request.DryRun == nil || !*request.DryRun {
			return refusal.Invalid("spec.mode", "Inline is only for a dry-run create of a new name: POST with ?dryRun=All, or use kubectl create --dry-run=server")
		}
		return nil
	}
	if submitted.Expected != nil {
		// The basis is that of the View before this write, and a refusal tells of its sources.
		before := cmp.Or(old, submitted)
		if err := s.authorizeSources(ctx, request, before.Spec); err != nil {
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
	unchecked, err := s.Capturer.CheckAdded(ctx, cmp.Or(old, &v1alpha1.View{}).Spec, submitted, func(view.Kind) bool { return s.authenticated })
	for _, reason := range unchecked {
		v.warnings = append(v.warnings, fmt.Sprintf("new members were not checked: %v", reason))
	}
	return err
}

// authorizeSources keeps the manager from lending its rights.
func (s *server) authorizeSources(ctx context.Context, request admission.Request, spec v1alpha1.ViewSpec) error {
	checked := sets.New[view.Target]()
	for i, source := range spec.Sources {
		target := view.TargetOf(source)
		if resource, stored := sourceResources[target.Kind]; stored && !checked.Has(target) {
			checked.Insert(target)
			if err := s.authorize(ctx, request, "", "get", resource, target.Name); err != nil {
				return refusal.At("spec.sources", i, err)
			}
		}
	}
	return nil
}

// authorizeAnswer guards the entries that the API server sends back with its answer to an update or a delete.
func (s *server) authorizeAnswer(ctx context.Context, request admission.Request, stored *v1alpha1.View) error {
	err := s.authorize(ctx, request, "", "get", v1alpha1.GroupVersion.WithResource("views").GroupResource(), stored.Name)
	if refusal.Is(err, v1alpha1.ReasonForbidden) {
		err = refusal.Add(s.authorizeSources(ctx, request, stored.Spec), ", or on the View, since the answer shows its entries")
	}
	return err
}
