package records

import (
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	defaultLimit      = 200
	maxLimit          = 100_000
	maxMetadataFields = 32
)

// Limit is the number of Records that an entity keeps.
func Limit(settings v1alpha1.Settings) int {
	if settings.History == nil || settings.History.Limit == nil {
		return defaultLimit
	}
	return int(*settings.History.Limit)
}

// TTLSeconds is how long an entity keeps a Record, or 0 if age does not matter.
func TTLSeconds(settings v1alpha1.Settings) int32 {
	return ptr.Deref(ptr.Deref(settings.History, v1alpha1.History{}).TTLSeconds, 0)
}

// CheckSettings refuses settings out of range. The CRD's schema would too, but with a 422,
// which makes some tools delete the object and create it again.
func CheckSettings(settings v1alpha1.Settings) error {
	const positive = "must be at least 1; leave it out for no expiry"
	if ptr.Deref(settings.TTLSecondsAfterLastWrite, 1) < 1 {
		return refusal.Invalid("ttlSecondsAfterLastWrite", positive)
	}
	if limit := Limit(settings); limit < 0 || limit > maxLimit {
		return refusal.Invalid("history.limit", "must be from 0 to %d", maxLimit)
	}
	if settings.History == nil {
		return nil
	}
	if ptr.Deref(settings.History.TTLSeconds, 1) < 1 {
		return refusal.Invalid("history.ttlSeconds", positive)
	}
	if len(settings.History.MetadataFields) > maxMetadataFields {
		return refusal.TooLarge("history.metadataFields", "may name at most %d fields", maxMetadataFields)
	}
	for i, name := range settings.History.MetadataFields {
		if err := value.CheckName("", name); err != nil {
			return refusal.At("history.metadataFields", i, err)
		}
	}
	return nil
}

// Surplus picks, from the sequences of an entity's Records, those that its limit prunes. A Record above the folded
// sequence stays, since its commit is still in the journal and would be recorded again, unless the limit is 0.
func Surplus(sequences []int64, limit int, folded int64) []int64 {
	oldest := slices.Sorted(slices.Values(sequences))[:max(0, len(sequences)-limit)]
	return slices.DeleteFunc(oldest, func(sequence int64) bool { return sequence > folded && limit > 0 })
}

// Deadline is when the Record of a commit at some time is pruned for its age. It is zero if either is missing.
func Deadline(committed time.Time, settings v1alpha1.Settings) time.Time {
	if committed.IsZero() || TTLSeconds(settings) == 0 {
		return time.Time{}
	}
	return journal.Deadline(committed.Truncate(time.Second).Add(journal.Seconds(TTLSeconds(settings))))
}

// parentLabels are the labels of a Record whose parent is a commit's Record, and nil for any other.
// With them, one list of metadata finds every child of an entity's Records.
func parentLabels(parent string) map[string]string {
	owner, ofCommit := naming.RecordOwner(parent)
	if !ofCommit {
		return nil
	}
	sequence := strconv.FormatInt(sequenceIn(parent), 10)
	return map[string]string{v1alpha1.LabelParentOwner: owner, v1alpha1.LabelParentSequence: sequence}
}

// sequenceIn is the number that a name ends in. For any other name it is a number that no commit can reach.
func sequenceIn(record string) int64 {
	sequence, _ := strconv.ParseInt(record[strings.LastIndex(record, "-")+1:], 10, 64)
	return sequence
}

// WithoutAncestors returns surplus without the Records that a retained Record descends from. Children are the Records
// that have the entity's parent label. The journal's commits count as children too, as they may have no Record yet.
func WithoutAncestors(subject v1alpha1.Subject, surplus []int64, children []metav1.PartialObjectMetadata,
	journal []v1alpha1.Commit,
) []int64 {
	// own is the sequence of one of the entity's Records, and 0 for any other Record.
	own := func(record string) int64 {
		if sequence := sequenceIn(record); record == naming.RecordName(subject, sequence) {
			return sequence
		}
		return 0
	}
	pruned, parents := sets.New(surplus...), map[int64]int64{}
	var needed []int64
	for _, child := range children {
		parent := sequenceIn(child.Labels[v1alpha1.LabelParentSequence])
		if sequence := own(child.Name); pruned.Has(sequence) {
			parents[sequence] = parent
		} else {
			needed = append(needed, parent)
		}
	}
	for _, commit := range journal {
		if commit.Origin != nil {
			needed = append(needed, own(commit.Origin.Parent))
		}
	}
	for _, ancestor := range needed {
		for ; pruned.Has(ancestor); ancestor = parents[ancestor] {
			pruned.Delete(ancestor)
		}
	}
	return slices.DeleteFunc(slices.Clone(surplus), func(sequence int64) bool { return !pruned.Has(sequence) })
}
