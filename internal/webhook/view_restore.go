package webhook

import (
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// keepCapture sets what a Once View keeps outside its status, whatever was submitted: the field restored and the
// fingerprint of its capture. Both come from the dump that the View is created from, and last as long as its spec.
// Whoever creates a View needs get on its sources, and so can show nothing that they could not read.
func (s *server) keepCapture(request admission.Request, submitted, old *v1alpha1.View, newSpec bool, v *verdict) error {
	var restored *v1alpha1.Capture
	var fingerprint string
	switch {
	case old == nil:
		var err error
		if restored, fingerprint, err = view.FromDump(submitted); err != nil {
			return err
		}
	case newSpec:
	case s.isManager(request):
		return nil
	default:
		restored, fingerprint = old.Restored, old.Annotations[view.FingerprintAnnotation]
	}
	if restored != nil {
		v.set("/restored", restored)
	} else if submitted.Restored != nil {
		v.remove("/restored")
	}
	setFingerprint(submitted, fingerprint, v)
	return nil
}

// setFingerprint changes the annotation in the verdict and in submitted. An empty fingerprint removes it.
func setFingerprint(submitted *v1alpha1.View, fingerprint string, v *verdict) {
	const name = view.FingerprintAnnotation
	switch {
	case submitted.Annotations[name] == fingerprint:
	case fingerprint == "":
		delete(submitted.Annotations, name)
		v.remove("/metadata/annotations/" + strings.ReplaceAll(name, "/", "~1"))
	case len(submitted.Annotations) == 0:
		submitted.Annotations = map[string]string{name: fingerprint}
		v.set("/metadata/annotations", submitted.Annotations)
	default:
		submitted.Annotations[name] = fingerprint
		setAnnotation(name, fingerprint, v)
	}
}
