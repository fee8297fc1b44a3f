package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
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
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		records, err := p.history(cmd.Context(), args)
		if err != nil {
			return err
		}
		history, err := display.HistoryOf(records)
		if err == nil && *tree {
			history, err = p.trees(cmd.Context(), history)
		}
		if err != nil {
			return err
		}
		return out.print(history, func(s *screen) {
			if len(history.Records) == 0 {
				p.note("No Records.")
			}
			indents := map[string]string{}
			for _, record := range history.Records {
				if *tree {
					indents[record.Name] = indents[record.Parent] + "    "
				}
				showRecord(s, indents[record.Parent], record, *tree)
			}
		})
	}
	return cmd
}

func (p *plugin) history(ctx context.Context, args []string) ([]v1alpha1.Record, error) {
	e, err := p.entity(ctx, args[0])
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		return e.History(ctx)
	}
	m, ok := e.(*edit.Memories)
	if !ok {
		return nil, errors.New("only a memory has a history of its own; messages never change")
	}
	target, err := edit.Resolve(ctx, m, args[1])
	if err != nil {
		return nil, err
	}
	return target.History(ctx, m)
}

func showRecord(s *screen, indent string, r display.Record, withSubject bool) {
	title := fmt.Sprintf("sequence %d", r.Sequence)
	if r.Type == v1alpha1.RecordCustom {
		title = r.Name
	} else if withSubject && r.Subject != nil {
		title = fmt.Sprintf("%s/%s %s", strings.ToLower(string(r.Subject.Kind)), r.Subject.Name, title)
	}
	header := []string{title, stamp(r.Time), r.User}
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
	case r.Range != nil:
		s.line("%s%s appended", indent, describeRange(*r.Range))
	}
	for _, change := range r.Changes {
		showChange(s, indent, change)
	}
}

func showChange(s *screen, indent string, c display.Change) {
	title := fmt.Sprintf("%s %s", c.Action, cmp.Or(c.Key, c.ID))
	if c.Erased {
		title += " (erased)"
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
		s.line("%s(only metadata changed, which history.metadataFields does not name)", indent)
		return
	}
	// The two labels and the first hunk's position say nothing here.
	const headerLines = 3
	s.block(indent, strings.SplitN(udiff.Unified("before", "after", before, after), "\n", headerLines+1)[headerLines])
}
