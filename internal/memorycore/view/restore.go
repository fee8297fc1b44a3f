package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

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
			basis, _ := SourceBasis(*c.Basis, source.Name)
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

// restoreSlack is extra room for a restored capture. A restore adds to the metadata, so a full View would not fit.
const restoreSlack = 64 << 10

// FromDump returns what a View that is being created takes over from the dump that it was made from: a capture and
// its fingerprint. A dump without status gives only the fingerprint, and one whose spec was edited gives neither.
func FromDump(dump *v1alpha1.View) (*v1alpha1.Capture, string, error) {
	fingerprint := dump.Annotations[FingerprintAnnotation]
	edited := fingerprint != "" && !HasFingerprint(dump)
	if dump.Spec.Mode != v1alpha1.ViewOnce || edited {
		return nil, "", nil
	}
	field, restored := "restored", dump.Restored
	if basis := dump.Status.Basis; restored == nil && basis != nil {
		// Tools that tidy a dump take out its generation.
		if basis.ViewRevision == max(dump.Generation, dump.Status.ObservedGeneration) {
			field, restored = "status", &dump.Status.Capture
		}
	}
	if restored == nil {
		return nil, fingerprint, nil
	}
	if err := CheckRestored(dump, *restored); err != nil {
		advice := "; remove " + field + " to create the View without its capture"
		return nil, "", refusal.Add(refusal.Under(field, err), advice)
	}
	if fingerprint == "" {
		fingerprint = Fingerprint(dump, *restored)
	}
	awaiting := *restored
	awaiting.Count, awaiting.Awaited = int64(len(restored.Entries)), nil
	for _, source := range dump.Spec.Sources {
		if HasText(awaiting, source.Name) {
			awaiting.Awaited = append(awaiting.Awaited, source.Name)
		}
	}
	return &awaiting, fingerprint, nil
}

// CheckRestored refuses a capture that the View cannot have made, or that holds text which no delete would erase.
func CheckRestored(v *v1alpha1.View, c v1alpha1.Capture) error {
	if v.Spec.Mode != v1alpha1.ViewOnce || c.Basis == nil || len(c.Basis.Sources) != len(v.Spec.Sources) {
		return refusal.Invalid("basis", "is not that of a Once View with these sources")
	}
	for i, source := range v.Spec.Sources {
		basis := c.Basis.Sources[i]
		stored := len(targets(source)) == 1 && source.External == nil
		if !stored || basis.Name != source.Name || basis.Scope != scopeName(source.Keys) {
			return refusal.At("basis.sources", i, refusal.Invalid("", "is not that of spec.sources[%d]", i))
		}
	}
	for i, entry := range c.Entries {
		if err := checkRestoredEntry(v.Spec, entry); err != nil {
			return refusal.At("entries", i, err)
		}
	}
	entries, err := json.Marshal(c.Entries)
	if err != nil {
		return err
	}
	if limit := Room(v) + restoreSlack; len(entries) > limit {
		return refusal.TooLarge("entries", "are %d bytes; the limit is %d", len(entries), limit)
	}
	return nil
}

func checkRestoredEntry(spec v1alpha1.ViewSpec, entry v1alpha1.Entry) error {
	at := sourceIndex(spec, entry.Source)
	switch {
	case at < 0:
		return refusal.Invalid("source", "%.253q is not a name in spec.sources", entry.Source)
	case entry.Erased && (cmp.Or(entry.Content, entry.JSON, entry.MetadataJSON) != "" || len(entry.Metadata) > 0):
		return refusal.Invalid("erased", "is true, but the entry has a value")
	case entry.Erased:
		return nil
	}
	if _, err := ItemOf(entry); err != nil || isMessage(entry) && spec.Sources[at].Transcript == nil {
		return refusal.Invalid("", "is not a value of the source %q", entry.Source)
	}
	return nil
}

// markArrived takes a source off the awaited ones, now that it exists.
// A ConfigMap cannot be restored with its uid, so any of the same name takes its place, unless the spec pins the uid.
func markArrived(c *v1alpha1.Capture, spec v1alpha1.ViewSource, source Source) {
	c.Awaited = slices.DeleteFunc(c.Awaited, func(name string) bool { return name == spec.Name })
	if spec.ConfigMap == nil || spec.ConfigMap.ID != "" {
		return
	}
	id, _ := source.Identity()
	for i, basis := range c.Basis.Sources {
		if basis.Name == spec.Name && basis.ID != id {
			// The entries came from another ConfigMap, so no version of this one describes them.
			c.Basis.Sources[i].ID, c.Basis.Sources[i].Version = id, 0
		}
	}
}

// StopAwaiting erases the entries of the sources that have not arrived.
func StopAwaiting(c *v1alpha1.Capture) {
	for i, entry := range c.Entries {
		if slices.Contains(c.Awaited, entry.Source) {
			c.Entries[i] = withoutValue(entry)
		}
	}
	c.Awaited = nil
}

// DescribeAwaited says what a restored capture waits for, and is empty if that is nothing.
func DescribeAwaited(c v1alpha1.Capture) string {
	if len(c.Awaited) == 0 {
		return ""
	}
	return fmt.Sprintf("The capture was restored, and waits for the sources %.60q; their entries are erased "+
		"if they are not restored within %.0f hours of the View", c.Awaited, AwaitSourcesFor.Hours())
}
