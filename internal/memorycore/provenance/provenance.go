// Package provenance finds the traces that show an object to be a copy which admission never saw.
//
// A backup tool may create objects before the webhook configuration exists. The API server then records
// in managedFields that the creator wrote a field which only the webhook writes. A tool that puts
// the saved managedFields back leaves another trace: entries that are older than the object.
package provenance

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// longestCreate is longer than the API server lets a create take. An entry of managedFields has the time when the
// create started and the object has the time when it ended, so the creator's entry may be older by that much.
const longestCreate = time.Minute

// IsOwned reports whether some writer owns a top-level field of the object. What a webhook adds has no owner.
func IsOwned(object metav1.Object, field string) bool {
	member := "f:" + field
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Subresource != "" || entry.FieldsV1 == nil {
			return false
		}
		// This runs on every write, and searching is much cheaper than decoding.
		if !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(member)) {
			return false
		}
		var fields map[string]json.RawMessage
		return json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields[member] != nil
	})
}

// HasEarlierWrite reports whether managedFields tells of a write from before the object was created.
func HasEarlierWrite(object metav1.Object) bool {
	earliest := object.GetCreationTimestamp().Add(-longestCreate)
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Time != nil && entry.Time.Time.Before(earliest)
	})
}

// HasStatusWrite reports whether managedFields tells of a write to the object's status.
func HasStatusWrite(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status"
	})
}
