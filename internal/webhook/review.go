package webhook

import (
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// review is one call of the webhook: the API server's request, and the answer so far.
type review struct {
	admission.Request
	// patch is built by hand: controller-runtime's diff would round numbers through float64.
	patch    []jsonpatch.Operation
	warnings []string

	// The budget needs these of a write to a head: the commits that it adds,
	// and the size of its requests, which are submitted but not stored.
	commits      []v1alpha1.Commit
	requestBytes int
}

func (r *review) isDryRun() bool { return r.DryRun != nil && *r.DryRun }

func (r *review) warn(warnings ...string) { r.warnings = append(r.warnings, warnings...) }

func (r *review) set(path string, value any) {
	r.patch = append(r.patch, jsonpatch.NewOperation("add", path, value))
}

func (r *review) remove(path string) {
	r.patch = append(r.patch, jsonpatch.NewOperation("remove", path, nil))
}

// setAnnotation is only for an object that has annotations already.
func (r *review) setAnnotation(name, text string) { r.set(metadataPath("annotations", name), text) }

// setEntry sets one of an object's labels or annotations, or removes it if the value is empty.
// It is given the entries of that field, and returns them with the change.
func (r *review) setEntry(field string, entries map[string]string, name, value string) map[string]string {
	switch submitted, present := entries[name]; {
	case value == "" && present:
		delete(entries, name)
		r.remove(metadataPath(field, name))
	case value == submitted:
	case len(entries) == 0:
		entries = map[string]string{name: value}
		r.set("/metadata/"+field, entries)
	default:
		entries[name] = value
		r.set(metadataPath(field, name), value)
	}
	return entries
}

// metadataPath is the JSON Patch path of one of an object's labels or annotations.
func metadataPath(field, name string) string {
	return "/metadata/" + field + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
}
