package webhook

import (
	"context"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// checkProtection refuses to delete a protected head, unless a restore that failed is taking it back.
func (s *server) checkProtection(ctx context.Context, request admission.Request, old *rawHead) error {
	var settings v1alpha1.Settings
	if len(old.Spec) > 0 {
		if err := decode("spec", old.Spec, &settings, false); err != nil {
			return err
		}
	}
	if !settings.DeletionProtection {
		return nil
	}
	if undoesRestore(request, old) {
		kind := v1alpha1.EntityKind(request.Kind.Kind)
		return s.authorizeRestore(ctx, request, "spec.deletionProtection", kind, old.Metadata.Name)
	}
	return refusal.New(v1alpha1.ReasonForbidden, "spec.deletionProtection",
		"%q is protected; set this to false before deleting it", old.Metadata.Name)
}

// undoesRestore reports whether a delete names the exact version of a head that is not verified.
// A plain delete names none, so a head that waits for its Pages stays protected against a prune.
func undoesRestore(request admission.Request, old *rawHead) bool {
	var state v1alpha1.State
	var options metav1.DeleteOptions
	if json.Unmarshal(old.State, &state) != nil || json.Unmarshal(request.Options.Raw, &options) != nil {
		return false
	}
	only := options.Preconditions
	return state.Restoring && only != nil && only.ResourceVersion != nil &&
		*only.ResourceVersion == old.Metadata.ResourceVersion
}

// eraseManifest takes the declared content, and every copy of it, out of a head that is being deleted.
func (w *headWrite) eraseManifest(v *verdict) {
	if len(w.raw.Spec) > 0 {
		v.set("/spec", manifest.WithoutContent(w.head))
	}
	for name := range w.raw.Metadata.Annotations {
		if manifest.HoldsCopy(name) {
			v.remove("/metadata/annotations/" + pointerToken(name))
		}
	}
}

// pointerToken escapes the name of a label or an annotation for the path of a JSON Patch.
func pointerToken(name string) string {
	return strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
}
