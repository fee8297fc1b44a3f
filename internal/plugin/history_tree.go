package plugin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// trees widens a history to the trees that its Records are in. Each Record is followed by its descendants.
func (p *plugin) trees(ctx context.Context, history display.History) (display.History, error) {
	c, ref, err := p.connect("")
	if err != nil {
		return history, err
	}
	all := map[string]display.Record{}
	for _, record := range history.Records {
		if _, known := all[record.Name]; !known {
			tree, err := treeAround(ctx, c.Records(ref.Namespace), cmp.Or(record.Parent, record.Name))
			if err != nil {
				return history, err
			}
			for _, other := range tree.Records {
				all[other.Name] = other
			}
		}
	}
	// These know the values before their updates, and some may not be stored yet.
	for _, record := range history.Records {
		all[record.Name] = record
	}
	return display.History{Records: depthFirst(all)}, nil
}

// treeAround is empty for a Record that is not stored, such as a parent that a writer made up.
func treeAround(ctx context.Context, records *client.Records, name string) (display.History, error) {
	var below []v1alpha1.Record
	root, err := records.Root(ctx, name)
	if err == nil {
		below, err = records.Descendants(ctx, root.Name)
	}
	switch {
	case errors.Is(err, client.ErrTargetNotFound):
		return display.History{}, nil
	case err != nil:
		return display.History{}, err
	}
	tree, err := display.HistoryOf(append(below, root))
	for _, record := range tree.Records {
		for i := range record.Changes {
			record.Changes[i].Previous = nil // A tree holds only some of an item's changes, and not in order.
		}
	}
	return tree, err
}

func depthFirst(all map[string]display.Record) []display.Record {
	children := map[string][]display.Record{}
	for _, record := range slices.SortedFunc(maps.Values(all), func(a, b display.Record) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Name, b.Name))
	}) {
		parent := all[record.Parent].Name
		children[parent] = append(children[parent], record)
	}
	ordered := make([]display.Record, 0, len(all))
	var visit func(parent string)
	visit = func(parent string) {
		for _, child := range children[parent] {
			ordered = append(ordered, child)
			visit(child.Name)
		}
	}
	visit("")
	return ordered
}
