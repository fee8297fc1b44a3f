package records

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// ParentLabels are the labels of a Record whose parent is a commit's Record, and nil for any other.
// With them, one list of metadata finds every child of an entity's Records.
func ParentLabels(parent string) map[string]string {
	owner, ofCommit := naming.RecordOwner(parent)
	if !ofCommit {
		return nil
	}
	return map[string]string{v1alpha1.LabelParentOwner: owner, v1alpha1.LabelParentSequence: strconv.FormatInt(sequenceIn(parent), 10)}
}

// sequenceIn is the number that a name ends in. Without one, it is none that a commit can reach.
func sequenceIn(record string) int64 {
	sequence, _ := strconv.ParseInt(record[strings.LastIndex(record, "-")+1:], 10, 64)
	return sequence
}

// SpareAncestors returns the sequences of those surplus Records of an entity that no retained Record descends from.
// Children are the Records with the entity's parent label; the journal's commits may not have theirs yet.
func SpareAncestors(subject v1alpha1.Subject, surplus []int64, children []metav1.PartialObjectMetadata, journal []v1alpha1.Commit) []int64 {
	own := func(record string) int64 {
		if sequence := sequenceIn(record); record == naming.Record(subject, sequence) {
			return sequence
		}
		return 0
	}
	doomed, parents := sets.New(surplus...), map[int64]int64{}
	var needed []int64
	for _, child := range children {
		parent := sequenceIn(child.Labels[v1alpha1.LabelParentSequence])
		if sequence := own(child.Name); doomed.Has(sequence) {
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
		for ; doomed.Has(ancestor); ancestor = parents[ancestor] {
			doomed.Delete(ancestor)
		}
	}
	return slices.DeleteFunc(slices.Clone(surplus), func(sequence int64) bool { return !doomed.Has(sequence) })
}
