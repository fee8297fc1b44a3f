package view

import (
	"encoding/json"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// FingerprintAnnotation identifies the capture of a Once View without holding its text. Some backups drop status,
// and a View restored from one has only this to tell whether a new capture is the one that it had.
const FingerprintAnnotation = "mnemo.dev/captured"

type fingerprint struct {
	// ViewUID is that of the View that made the capture. A restored View has another.
	ViewUID string `json:"viewUID"`
	// Spec is a digest of the spec. Under any other spec the fingerprint means nothing.
	Spec string `json:"spec"`
	// Sources holds an entity's id and sequence by the name of its source. For a ConfigMap it holds
	// a digest of the entries, since a restore changes both its uid and its resourceVersion.
	Sources map[string]string `json:"sources"`
}

// Fingerprint returns the annotation for a capture of a View.
func Fingerprint(v *v1alpha1.View, c v1alpha1.Capture) string {
	return value.Armor(value.Marshal(fingerprint{c.Basis.ViewUID, specDigest(v), sourceStates(v, c)}))
}

func specDigest(v *v1alpha1.View) string { return value.Digest(value.Marshal(v.Spec)) }

func sourceStates(v *v1alpha1.View, c v1alpha1.Capture) map[string]string {
	states := map[string]string{}
	for _, source := range v.Spec.Sources {
		if source.ConfigMap == nil {
			basis, _ := BasisOf(*c.Basis, source.Name)
			states[source.Name] = fmt.Sprintf("%s at sequence %d", basis.ID, basis.Version)
			continue
		}
		var texts []string
		for _, entry := range c.Entries {
			if entry.Source == source.Name {
				texts = append(texts, entry.Key, entry.Content, entry.JSON)
			}
		}
		states[source.Name] = "entries with the digest " + value.Digest(value.Marshal(texts))
	}
	return states
}

// fingerprintOf returns a Once View's fingerprint, if it has one for its current spec.
func fingerprintOf(v *v1alpha1.View) (f fingerprint, found bool) {
	err := json.Unmarshal([]byte(v.Annotations[FingerprintAnnotation]), &f)
	return f, err == nil && v.Spec.Mode == v1alpha1.ViewOnce && f.Spec == specDigest(v)
}

// HasFingerprint reports whether a View has a fingerprint for its current spec.
func HasFingerprint(v *v1alpha1.View) bool {
	_, found := fingerprintOf(v)
	return found
}

// WasRestored reports whether a View has the fingerprint of an earlier View. It may then show only that one's capture.
func WasRestored(v *v1alpha1.View) bool {
	f, found := fingerprintOf(v)
	return found && (v.UID == "" || f.ViewUID != string(v.UID))
}

// CheckRecapture refuses a new capture of a restored View, unless it is the one that the View had.
func CheckRecapture(v *v1alpha1.View, c v1alpha1.Capture) error {
	if !WasRestored(v) {
		return nil
	}
	then, _ := fingerprintOf(v)
	now := sourceStates(v, c)
	for _, source := range v.Spec.Sources {
		if was := then.Sources[source.Name]; was != now[source.Name] {
			return refusal.New(v1alpha1.ReasonBasisConflict, "", "the View was restored without its capture, "+
				"and the source %q has changed since that was made from %.100s; create the View from a dump "+
				"that has its status, or change the spec for a new capture", source.Name, was)
		}
	}
	return nil
}
