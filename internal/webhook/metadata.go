package webhook

import (
	"encoding/json"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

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
