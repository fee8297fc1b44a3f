package webhook

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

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
