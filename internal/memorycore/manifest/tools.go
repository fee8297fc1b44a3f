package manifest

import "strings"

// HoldsCopy reports whether an annotation is one in which kubectl, kapp or Fleet keeps the manifest, content and all.
func HoldsCopy(annotation string) bool {
	return annotation == Annotation || annotation == "objectset.rio.cattle.io/applied" ||
		strings.HasPrefix(annotation, "kapp.k14s.io/original")
}

// InvitesPruning reports whether a label is one by which a deployment tool finds what it has applied.
// The tool deletes an object that has the label and is not in its manifests.
func InvitesPruning(label string) bool {
	switch label {
	case "applyset.kubernetes.io/part-of", "argocd.argoproj.io/instance", "kapp.k14s.io/app", "objectset.rio.cattle.io/hash":
		return true
	}
	return false
}
