// Package manifest holds the rules for the copy of a manifest that client-side apply keeps in an annotation.
//
// That copy is the only evidence of what the user wrote before kubectl altered it, and it can hold
// text long after the text was deleted.
package manifest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Annotation is where kubectl keeps the copy.
const Annotation = "kubectl.kubernetes.io/last-applied-configuration"

// ErrRequests refuses requests in an applied manifest.
var ErrRequests = refusal.Invalid("requests",
	"would run again on every apply; send them with kubectl patch --type=json, or as a MemoryApply or TranscriptAppend")

type object map[string]json.RawMessage

// CheckHead refuses a head's manifest that has requests, or a value that kubectl altered on its way.
// Text that is not JSON is no manifest, and passes.
func CheckHead(applied string) error {
	var head struct {
		Requests []json.RawMessage     `json:"requests"`
		Spec     v1alpha1.MemoriesSpec `json:"spec"`
	}
	_ = json.Unmarshal([]byte(applied), &head) // whatever did decode is checked
	if len(head.Requests) > 0 {
		return ErrRequests
	}
	for i, item := range head.Spec.Items {
		if _, err := value.DecodeDeclared(item.Value); err != nil {
			return refusal.At("spec.items", i, err)
		}
	}
	return CheckMessages(applied)
}

// CheckMessages refuses the manifest of a head or a command if kubectl has altered a message's metadata on its way.
func CheckMessages(applied string) error {
	var written struct {
		Spec v1alpha1.Request `json:"spec"`
	}
	_ = json.Unmarshal([]byte(applied), &written) // whatever did decode is checked
	return refusal.Under("spec", transcript.CheckDeclared(written.Spec))
}

// CheckContract refuses a contract whose checks are not those of its manifest.
func CheckContract(applied string, arrived v1alpha1.PinnedContract) error {
	var written v1alpha1.ContentContract
	_ = json.Unmarshal([]byte(applied), &written) // without a manifest there is no schema to compare
	digest, err := contract.Digest(written.Spec)
	if err == nil && len(written.Spec.Schema) > 0 && digest != arrived.Digest {
		return refusal.Invalid("spec.schema",
			"client-side apply dropped a null or rounded a number in it; use kubectl apply --server-side")
	}
	return nil
}

// WithoutContent is a head's spec without its declared items or messages.
func WithoutContent(head v1alpha1.Head) any {
	if m, ok := head.(*v1alpha1.Memories); ok {
		return v1alpha1.MemoriesSpec{Settings: m.Spec.Settings, ContentContract: m.Spec.ContentContract}
	}
	return v1alpha1.TranscriptSpec{Settings: head.GetSettings()}
}

// Scrub takes out of a head's manifest any state, and the items that are no longer declared.
func Scrub(applied string, declared map[string]string) string {
	var head, spec object
	var items []json.RawMessage
	if json.Unmarshal([]byte(applied), &head) != nil {
		return applied
	}
	_, changed := head["state"]
	if changed {
		delete(head, "state")
		head.dropIdentity()
	}
	if json.Unmarshal(head["spec"], &spec) == nil && json.Unmarshal(spec["items"], &items) == nil {
		kept := slices.DeleteFunc(slices.Clone(items), func(text json.RawMessage) bool {
			var item v1alpha1.DeclaredItem
			return json.Unmarshal(text, &item) != nil || declared[item.Key] == ""
		})
		changed = changed || len(kept) < len(items)
		spec["items"] = json.RawMessage(value.Marshal(kept))
		head["spec"] = json.RawMessage(value.Marshal(spec))
	}
	if !changed {
		return applied
	}
	return value.Armor(value.Marshal(head)) + "\n"
}

// ScrubView takes the captured entries out of a View's manifest. They get there through kubectl edit, or when a View
// is applied as it was read.
func ScrubView(applied string) string {
	var view object
	if json.Unmarshal([]byte(applied), &view) != nil {
		return applied
	}
	fields := len(view)
	delete(view, "status")
	delete(view, "capture")
	delete(view, "restored")
	if len(view) == fields {
		return applied
	}
	view.dropIdentity()
	return value.Armor(value.Marshal(view)) + "\n"
}

// dropIdentity removes the uid and its like from a manifest that is a copy of a stored object, as when kubectl create
// is given a dump. Otherwise the next apply of the real manifest would try to remove those fields, and be refused.
func (o object) dropIdentity() {
	var metadata object
	if json.Unmarshal(o["metadata"], &metadata) != nil {
		return
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp"} {
		delete(metadata, field)
	}
	o["metadata"] = json.RawMessage(value.Marshal(metadata))
}

// HoldsCopy reports whether an annotation is one in which kubectl, kapp or Fleet keeps the manifest, content and all.
func HoldsCopy(annotation string) bool {
	return annotation == Annotation || annotation == "objectset.rio.cattle.io/applied" ||
		strings.HasPrefix(annotation, "kapp.k14s.io/original")
}

// InvitesPruning reports whether a label is one by which a deployment tool finds what it has applied.
// The tool deletes an object that has the label and is not in its manifests.
func InvitesPruning(label string) bool {
	return label == "applyset.kubernetes.io/part-of" || label == "argocd.argoproj.io/instance" ||
		label == "kapp.k14s.io/app" || label == "objectset.rio.cattle.io/hash"
}
