package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newHistory(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history KIND/NAME [ID|KEY]",
		Short: "Show who changed what, when and why",
		Long:  "Show the commits that an entity's history.limit retains, oldest first, or those of one memory.",
		Example: `  kubectl mnemo history memories/alice drink

  # Each commit within the run or call that made it
  kubectl mnemo history memories/alice --tree`,
		Args:              arguments(1, 2),
		ValidArgsFunction: p.completeEntity,
	}
	tree := cmd.Flags().Bool("tree", false, "Show the whole Record trees that the commits belong to")
	forPeople := func(s *screen, history display.History) { p.showHistory(s, history, *tree) }
	return withResult(p, cmd, forPeople, func(ctx context.Context, args []string) (display.History, error) {
		records, err := p.records(ctx, args)
		if err != nil {
			return display.History{}, err
		}
		history, err := display.HistoryOf(records)
		if err != nil || !*tree {
			return history, err
		}
		return p.trees(ctx, history)
	})
}

// records reads the Records of the entity that the arguments name, or those of one of its memories.
func (p *plugin) records(ctx context.Context, args []string) ([]v1alpha1.Record, error) {
	e, err := p.entity(ctx, args[0])
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		return e.History(ctx)
	}
	m, ok := e.(*edit.Memories)
	if !ok {
		return nil, errors.New("only a memory has a history of its own; leave the second argument out")
	}
	target, err := edit.Resolve(ctx, m, args[1])
	if err != nil {
		return nil, err
	}
	return target.History(ctx, m)
}

// trees widens a history to the trees that its Records are in. Each Record is followed by its descendants.
func (p *plugin) trees(ctx context.Context, history display.History) (display.History, error) {
	all := map[string]display.Record{}
	for _, record := range history.Records {
		if _, known := all[record.Name]; !known {
			tree, err := treeAround(ctx, p.client.Records(p.namespace), cmp.Or(record.Parent, record.Name))
			if err != nil {
				return history, err
			}
			for _, other := range tree.Records {
				all[other.Name] = other
			}
		}
	}
	// The history's own Records win: they know the values before their updates, and some may not be stored yet.
	for _, record := range history.Records {
		all[record.Name] = record
	}
	return display.History{Records: depthFirst(all)}, nil
}

// treeAround reads the whole tree that a Record is in. It is empty if the Record is not stored,
// as with a parent that a writer made up.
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
		parent := all[record.Parent].Name // A Record whose parent is missing is a root.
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

func (p *plugin) showHistory(s *screen, history display.History, tree bool) {
	if len(history.Records) == 0 {
		p.note("No Records.")
	}
	childIndent := map[string]string{}
	for _, record := range history.Records {
		if tree {
			childIndent[record.Name] = childIndent[record.Parent] + "    "
		}
		showRecord(s, childIndent[record.Parent], record, tree)
	}
}

func showRecord(s *screen, indent string, r display.Record, withSubject bool) {
	title := fmt.Sprintf("sequence %d", r.Sequence)
	if r.Type == v1alpha1.RecordCustom {
		title = r.Name
	} else if withSubject && r.Subject != nil {
		title = fmt.Sprintf("%s/%s %s", strings.ToLower(string(r.Subject.Kind)), r.Subject.Name, title)
	}
	header := []string{title, timestamp(r.Time), r.User}
	if r.Origin != nil && r.Origin.ContextID != "" {
		header = append(header, "in "+r.Origin.ContextID)
	}
	s.line("%s%s", indent, strings.Join(header, "  "))
	indent += "  "
	switch {
	case r.Step != nil && !r.Step.End.IsZero():
		s.line("%s%s (%s)", indent, r.Step.Title, r.Step.End.Sub(r.Step.Start))
	case r.Step != nil && r.Step.Title != "":
		s.line("%s%s", indent, r.Step.Title)
	case r.Type == v1alpha1.RecordSegmentStarted && r.Range != nil:
		s.line("%ssegment started at message %d", indent, r.Range.Start)
	case r.Retracted != nil:
		s.line("%s%s retracted", indent, describeRange(*r.Retracted))
	case len(r.Indexes) > 0:
		s.line("%s%s redacted", indent, describeIndexes(r.Indexes))
	case r.Range != nil:
		s.line("%s%s appended", indent, describeRange(*r.Range))
	}
	for _, change := range r.Changes {
		showChange(s, indent, change)
	}
}

func showChange(s *screen, indent string, c shape.Change) {
	title := fmt.Sprintf("%s %s", c.Action, cmp.Or(c.Key, c.ID))
	if c.Erased {
		title += " (erased)"
	}
	if c.Omitted {
		title += " (a large write, whose text no Record holds)"
	}
	if !c.ExpiresAt.IsZero() {
		title += " (expires " + timestamp(c.ExpiresAt) + ")"
	}
	if c.Reason != "" {
		title += ": " + c.Reason
	}
	s.line("%s%s", indent, title)
	indent += "  "
	switch {
	case c.Previous != nil:
		showDiff(s, indent, valueLines(c.Previous.Content, c.Previous.Metadata), valueLines(c.Content, c.Metadata))
	case c.Content != "":
		s.block(indent+"+", valueLines(c.Content, c.Metadata))
	}
}

func valueLines(content string, metadata []byte) string {
	if len(metadata) == 0 {
		return content + "\n"
	}
	return fmt.Sprintf("%s\nmetadata: %s\n", content, metadata)
}

func showDiff(s *screen, indent, before, after string) {
	if before == after {
		s.line("%s(only its at or expiry changed, or only metadata changed that Records do not show)", indent)
		return
	}
	// The diff starts with two file names and the first hunk's position, which mean nothing for a memory.
	const headerLines = 3
	s.block(indent, strings.SplitN(udiff.Unified("before", "after", before, after), "\n", headerLines+1)[headerLines])
}
