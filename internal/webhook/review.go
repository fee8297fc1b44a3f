package webhook

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// review is one call of the webhook: the API server's request, and the answer so far.
type review struct {
	admission.Request
	// patch is built by hand: controller-runtime's diff would round numbers through float64.
	patch    []jsonpatch.Operation
	warnings []string
	// inProcess is set if the manager has made the review up. No API server will repeat it after a conflict.
	inProcess bool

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

// ensureName does for generateName what the API server would do only after admission.
func (r *review) ensureName(meta *metav1.ObjectMeta) {
	const random = 5
	if meta.Name == "" && meta.GenerateName != "" {
		prefix := meta.GenerateName[:min(len(meta.GenerateName), validation.DNS1123LabelMaxLength-random)]
		meta.Name = prefix + utilrand.String(random)
		r.set("/metadata/name", meta.Name)
	}
}

// keepFinalizer adds a finalizer, or puts it back after kubectl replace. Only the manager takes it off.
// The list before has the finalizers of the stored object.
func (s *server) keepFinalizer(r *review, meta *metav1.ObjectMeta, before []string, finalizer string) {
	released := meta.DeletionTimestamp != nil && (s.isManager(r) || !slices.Contains(before, finalizer))
	if !released && !slices.Contains(meta.Finalizers, finalizer) {
		r.set("/metadata/finalizers", append(meta.Finalizers, finalizer))
	}
}

// unowned are the top-level fields that no writer manages, as managedFields spells them.
var unowned = []string{"f:requests", "f:state", "f:expected", "f:capture"}

// disown takes the unowned fields out of managedFields, so that a write without effect changes nothing there either.
// It also drops the entry of the field manager storage.Untracked, whose fields need no owner.
func (r *review) disown(entries, before []metav1.ManagedFieldsEntry) error {
	kept, changed := []metav1.ManagedFieldsEntry{}, false
	for _, entry := range entries {
		if entry.Manager == storage.Untracked {
			changed = true
			continue
		}
		var fields map[string]json.RawMessage
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil ||
			!slices.ContainsFunc(unowned, func(name string) bool { return fields[name] != nil }) {
			kept = append(kept, entry)
			continue
		}
		if fields["f:requests"] != nil && entry.Operation == metav1.ManagedFieldsOperationApply {
			return manifest.ErrRequests
		}
		for _, name := range unowned {
			delete(fields, name)
		}
		changed = true
		if len(fields) > 0 {
			text, err := json.Marshal(fields)
			if err != nil {
				return err
			}
			entry.FieldsV1 = metav1.NewFieldsV1(string(text))
			kept = append(kept, entry)
		}
	}
	if !changed {
		return nil
	}
	isNew := func(entry metav1.ManagedFieldsEntry) bool {
		return !slices.ContainsFunc(before, func(old metav1.ManagedFieldsEntry) bool {
			old.Time = entry.Time
			return reflect.DeepEqual(old, entry)
		})
	}
	// If only their times differ, the stored entries are kept, so that the API server has nothing to write.
	if len(kept) == len(before) && !slices.ContainsFunc(kept, isNew) {
		kept = append(kept[:0], before...)
	}
	r.set("/metadata/managedFields", kept)
	return nil
}
