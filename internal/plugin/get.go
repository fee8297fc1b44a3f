package plugin

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

func newGet(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get NAME [ID|KEY]",
		Short: "List the memories of a collection, or read one",
		Example: `  # List every memory, oldest first
  kubectl mnemo get alice

  # Read one, with its metadata and the etag for a later --if-match
  kubectl mnemo get alice drink -o json`,
		Args:              arguments(1, 2),
		ValidArgsFunction: p.completeName("memories"),
	}
	forPeople := func(s *screen, found shape.Items) {
		switch {
		case cmd.Flags().NArg() == 2:
			showItem(s, found.Items[0], found.Basis)
		case len(found.Items) == 0:
			p.note("No memories in %s.", cmd.Flags().Arg(0))
		default:
			s.table("ID KEY AGE CONTENT", len(found.Items), func(i int) []string {
				item := found.Items[i]
				age := duration.HumanDuration(time.Since(item.CreatedAt))
				return []string{item.ID, cmp.Or(item.Key, "<none>"), age, item.Content}
			})
		}
	}
	return withResult(p, cmd, forPeople, func(ctx context.Context, args []string) (shape.Items, error) {
		m, err := p.memories(ctx, args[0], false)
		if err != nil {
			return shape.Items{}, err
		}
		if len(args) == 1 {
			all, err := m.Snapshot(ctx)
			return shape.Items{Basis: display.BasisOf(all.Basis), Items: display.ItemsOf(all.Items...)}, err
		}
		target, err := edit.Resolve(ctx, m, args[1])
		if err != nil {
			return shape.Items{}, err
		}
		item, err := target.Read(ctx, m)
		return shape.Items{Basis: display.BasisOf(item.Basis), Items: display.ItemsOf(item)}, err
	})
}

func showItem(s *screen, item shape.Item, basis shape.Basis) {
	s.line("ID:        %s", item.ID)
	s.line("Key:       %s", cmp.Or(item.Key, "<none>"))
	s.line("Created:   %s", timestamp(item.CreatedAt))
	if !item.UpdatedAt.IsZero() {
		s.line("Updated:   %s", timestamp(item.UpdatedAt))
	}
	s.line("At:        %s", timestamp(item.At))
	if !item.ExpiresAt.IsZero() {
		s.line("Expires:   %s", timestamp(item.ExpiresAt))
	}
	s.line("ETag:      %s", item.ETag)
	s.line("Basis:     %s:%d", basis.ID, basis.Sequence)
	s.line("Metadata:  %s", cmp.Or(string(item.Metadata), "<none>"))
	s.line("Content:")
	s.block("  ", item.Content)
}
