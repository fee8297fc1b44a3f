package plugin

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
)

type listing struct {
	Basis display.Basis  `json:"basis"`
	Items []display.Item `json:"items"`
}

func newGet(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get NAME [ID|KEY]",
		Short: "List the memories of a collection, or read one",
		Example: `  # List every memory, oldest first
  kubectl mnemo get alice

  # Read one, with its metadata and the basis for a later --expected
  kubectl mnemo get alice drink -o json`,
		Args:              arguments(1, 2),
		ValidArgsFunction: p.completeName("memories"),
	}
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := p.memories(cmd.Context(), args[0], false)
		if err != nil {
			return err
		}
		if len(args) == 2 {
			return getOne(cmd.Context(), m, args[1], out)
		}
		snapshot, err := m.Snapshot(cmd.Context())
		if err != nil {
			return err
		}
		items := display.ItemsOf(snapshot.Items...)
		return out.print(listing{display.BasisOf(snapshot.Basis), items}, func(s *screen) {
			if len(items) == 0 {
				p.note("No memories in %s.", args[0])
				return
			}
			s.table("ID KEY AGE CONTENT", len(items), func(i int) []string {
				item := items[i]
				return []string{item.ID, cmp.Or(item.Key, "<none>"), duration.HumanDuration(time.Since(item.CreatedAt)), item.Content}
			})
		})
	}
	return cmd
}

func getOne(ctx context.Context, m *edit.Memories, name string, out *output) error {
	target, err := edit.Resolve(ctx, m, name)
	if err != nil {
		return err
	}
	item, err := target.Read(ctx, m)
	if err != nil {
		return err
	}
	return out.print(listing{display.BasisOf(item.Basis), display.ItemsOf(item)}, func(s *screen) {
		s.line("ID:        %s", item.ID)
		s.line("Key:       %s", cmp.Or(item.Key, "<none>"))
		s.line("Created:   %s", stamp(item.CreatedAt))
		if !item.UpdatedAt.IsZero() {
			s.line("Updated:   %s", stamp(item.UpdatedAt))
		}
		s.line("Basis:     %s:%d", item.Basis.ID, item.Basis.Sequence)
		s.line("Metadata:  %s", cmp.Or(string(item.Metadata), "<none>"))
		s.line("Content:")
		s.block("  ", item.Content)
	})
}
