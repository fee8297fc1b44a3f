package client

import (
	"io"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// A RecordTree answers the queries of [Records] from an export, with no cluster. It cannot be changed,
// and is safe for concurrent use.
type RecordTree struct {
	forest *records.Forest
}

// ReadRecordTree reads and checks what [Records.Export] wrote, or what `kubectl get records -o json` prints.
// A malformed or repeated Record, a missing parent and a cycle are [ErrInvalid].
func ReadRecordTree(r io.Reader) (*RecordTree, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	forest, err := records.ParseExport(text)
	if err != nil {
		return nil, public(err)
	}
	return &RecordTree{forest}, nil
}

// Roots lists the Records that have no parent, oldest first. An export has one.
func (t *RecordTree) Roots() []v1alpha1.Record {
	roots, _ := t.forest.Children("") // a Forest cannot fail
	slices.SortFunc(roots, records.Compare)
	return roots
}

// Get is like [Records.Get].
func (t *RecordTree) Get(name string) (v1alpha1.Record, error) {
	record, err := records.Find(t.forest, name)
	return record, public(err)
}

// Root is like [Records.Root].
func (t *RecordTree) Root(name string) (v1alpha1.Record, error) {
	record, err := records.Root(t.forest, name)
	return record, public(err)
}

// Children is like [Records.Children].
func (t *RecordTree) Children(name string) ([]v1alpha1.Record, error) {
	children, err := records.Children(t.forest, name)
	return children, public(err)
}

// Descendants is like [Records.Descendants].
func (t *RecordTree) Descendants(name string) ([]v1alpha1.Record, error) {
	below, err := records.Descendants(t.forest, name)
	return below, public(err)
}
