package records

import (
	"cmp"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const maxCustomBytes = 256 << 10

// CheckCustom refuses a Custom Record that is malformed, or could be taken for a commit's.
func CheckCustom(record *v1alpha1.Record) error {
	spec := record.Spec
	// Under a commit's name, it would keep that commit's Record from being written.
	if _, taken := naming.RecordOwner(record.Name); taken {
		return refusal.Invalid("metadata.name", "has the form kept for the Records of commits; choose another")
	}
	switch {
	case spec.Subject != nil, spec.Sequence != 0, len(spec.Changes) > 0,
		spec.Range != nil, spec.Indexes != nil, spec.Retracted != nil:
		return refusal.Invalid("spec", "subject, sequence, changes, range, indexes and retracted are for the Records "+
			"of commits; put your own data in custom.json")
	case spec.Parent != "" && (spec.Parent == record.Name || len(validation.IsDNS1123Subdomain(spec.Parent)) > 0):
		return refusal.Invalid("spec.parent", "must be the name of another Record")
	case spec.Origin != nil && spec.Origin.Parent != "":
		return refusal.Invalid("spec.origin.parent", "is for commits; set spec.parent")
	}
	if err := journal.CheckOrigin(spec.Origin); err != nil {
		return refusal.Under("spec", err)
	}
	return refusal.Under("spec.custom", checkStep(stepOf(spec)))
}

func stepOf(spec v1alpha1.RecordSpec) v1alpha1.Custom {
	return *cmp.Or(spec.Custom, &v1alpha1.Custom{})
}

func checkStep(step v1alpha1.Custom) error {
	switch {
	case step.End != nil && (step.Start == nil || step.End.Before(step.Start)):
		return refusal.Invalid("end", "needs a start that is not later")
	case len(step.JSON) > maxCustomBytes:
		return refusal.TooLarge("json", "is %d bytes; the limit is %d. Store a reference to the data",
			len(step.JSON), maxCustomBytes)
	}
	if err := value.CheckOptionalName("title", step.Title); err != nil {
		return err
	}
	if step.JSON == "" {
		return nil
	}
	if err := value.Check([]byte(step.JSON)); err != nil {
		return refusal.Under("json", err)
	}
	return value.CheckPrintable(v1alpha1.Value{JSON: step.JSON})
}

// WithCreator returns a new Custom Record as it is stored: with its creator, the time and its labels.
func WithCreator(record *v1alpha1.Record, user string, now time.Time) *v1alpha1.Record {
	signed := Relabel(record)
	signed.Spec.User, signed.Spec.Time = user, new(metav1.NewMicroTime(now.UTC().Truncate(time.Microsecond)))
	return signed
}

// Relabel returns a Custom Record with the labels that retention relies on, and none that would tie it to an entity.
func Relabel(record *v1alpha1.Record) *v1alpha1.Record {
	relabelled := record.DeepCopy()
	relabelled.Labels = map[string]string{}
	maps.Copy(relabelled.Labels, record.Labels)
	delete(relabelled.Labels, v1alpha1.LabelOwner)
	delete(relabelled.Labels, v1alpha1.LabelSequence)
	delete(relabelled.Labels, v1alpha1.LabelParentOwner)
	delete(relabelled.Labels, v1alpha1.LabelParentSequence)
	maps.Copy(relabelled.Labels, parentLabels(record.Spec.Parent))
	return relabelled
}

// Amend returns the Custom Record that an update of old stores. It keeps the creator and the time
// whatever was sent, so that a manifest, which has neither, can replace it.
func Amend(old, record *v1alpha1.Record) (*v1alpha1.Record, error) {
	before, after := stepOf(old.Spec), stepOf(record.Spec)
	for _, fixed := range []struct {
		field string
		kept  bool
	}{
		{"spec.type", record.Spec.Type == old.Spec.Type},
		{"spec.parent", record.Spec.Parent == old.Spec.Parent},
		{"spec.origin", equality.Semantic.DeepEqual(record.Spec.Origin, old.Spec.Origin)},
		{"spec.custom.start", before.Start == nil || before.Start.Equal(after.Start)},
		{"spec.custom.end", before.End == nil || before.End.Equal(after.End)},
	} {
		if !fixed.kept {
			return nil, refusal.Invalid(fixed.field, "is fixed; create another Record")
		}
	}
	amended := Relabel(record)
	amended.Spec.User, amended.Spec.Time = old.Spec.User, old.Spec.Time
	return amended, CheckCustom(amended)
}
