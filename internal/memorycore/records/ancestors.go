package records

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// ParentLabels are the labels of a Record whose parent is a commit's Record, and nil for any other.
// With them, one list of metadata finds every child of an entity's Records.
func ParentLabels(parent string) map[string]string {
	owner, sequence := commitOf(parent)
	if owner == "" {
		return nil
	}
	return map[string]string{v1alpha1.LabelParentOwner: owner, v1alpha1.LabelParentSequence: sequence}
}

func commitOf(record string) (owner, sequence string) {
	const maxDigits = 16
	owner, ok := naming.RecordOwner(record)
	sequence = strings.TrimLeft(record[strings.LastIndex(record, "-")+1:], "0")
	if !ok || sequence == "" || len(sequence) > maxDigits {
		return "", ""
	}
	return owner, sequence
}

// SpareAncestors returns those of an entity's surplus Records, given oldest first, that no retained Record descends from.
// Children are the Records with the entity's parent label; the journal's commits may not have theirs yet.
// The result is newest first, so that pruning which is cut short leaves no child without its parent.
func SpareAncestors(surplus []string, children []metav1.PartialObjectMetadata, journal []v1alpha1.Commit) []string {
	type commit struct{ owner, sequence string }
	key := func(record string) (c commit) {
		c.owner, c.sequence = commitOf(record)
		return c
	}
	doomed := sets.New(surplus...)
	parents := map[commit]commit{}
	var needed []commit
	for _, child := range children {
		parent := commit{child.Labels[v1alpha1.LabelParentOwner], child.Labels[v1alpha1.LabelParentSequence]}
		if doomed.Has(child.Name) {
			parents[key(child.Name)] = parent
		} else {
			needed = append(needed, parent)
		}
	}
	for _, c := range journal {
		if c.Origin != nil {
			needed = append(needed, key(c.Origin.Parent))
		}
	}
	spared := sets.New[commit]()
	for _, ancestor := range needed {
		for ; ancestor.owner != "" && !spared.Has(ancestor); ancestor = parents[ancestor] {
			spared.Insert(ancestor)
		}
	}
	pruned := slices.DeleteFunc(slices.Clone(surplus), func(name string) bool { return spared.Has(key(name)) })
	slices.Reverse(pruned)
	return pruned
}
