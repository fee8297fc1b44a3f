package records

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Finder finds Records, in a cluster or in an export. The same walks serve both.
type Finder interface {
	// Get returns a Record, or false if there is none of that name.
	Get(name string) (v1alpha1.Record, bool, error)
	// Children returns the Records whose parent is name, in any order, in a slice that the caller owns.
	Children(name string) ([]v1alpha1.Record, error)
}

// Find returns the Record of a name, and refuses a name that has none.
func Find(source Finder, name string) (v1alpha1.Record, error) {
	record, found, err := source.Get(name)
	if err == nil && !found {
		err = refusal.New(v1alpha1.ReasonTargetNotFound, "", "no Record %q", name)
	}
	return record, err
}

// Root climbs from a Record to the one that has no parent.
func Root(source Finder, name string) (v1alpha1.Record, error) {
	record, err := Find(source, name)
	seen := map[string]bool{}
	for err == nil && record.Spec.Parent != "" {
		if seen[record.Name] {
			return v1alpha1.Record{}, errCycle(record.Name)
		}
		seen[record.Name] = true
		child := record.Name
		record, err = Find(source, record.Spec.Parent)
		if refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
			err = refusal.Add(err, `, which "`+child+`" names as its parent`)
		}
	}
	return record, err
}

// Children lists the Records directly below one, oldest first.
func Children(source Finder, name string) ([]v1alpha1.Record, error) {
	if _, err := Find(source, name); err != nil {
		return nil, err
	}
	children, err := source.Children(name)
	slices.SortFunc(children, Compare)
	return children, err
}

// Descendants lists every Record below one: each is followed by its own descendants, and siblings come oldest first.
func Descendants(source Finder, name string) ([]v1alpha1.Record, error) {
	stack, err := Children(source, name)
	if err != nil {
		return nil, err
	}
	slices.Reverse(stack)
	var below []v1alpha1.Record
	for len(stack) > 0 {
		record := stack[len(stack)-1]
		// A Record has one parent, so a cycle that the walk can reach passes through its start.
		if record.Name == name {
			return nil, errCycle(name)
		}
		children, err := source.Children(record.Name)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(children, func(a, b v1alpha1.Record) int { return Compare(b, a) })
		below, stack = append(below, record), append(stack[:len(stack)-1], children...)
	}
	return below, nil
}

// Compare orders Records by when they were admitted. The commits of one write share a time, and go by sequence.
func Compare(a, b v1alpha1.Record) int {
	admitted := func(r v1alpha1.Record) time.Time { return cmp.Or(r.Spec.Time, &metav1.MicroTime{}).Time }
	byTime := admitted(a).Compare(admitted(b))
	return cmp.Or(byTime, cmp.Compare(a.Spec.Sequence, b.Spec.Sequence), strings.Compare(a.Name, b.Name))
}

func errCycle(name string) error {
	return refusal.Invalid("", "Record %q is its own ancestor", name)
}
