package plugin

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newSearch(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search KIND/NAME QUERY",
		Short: "Find the memories or messages that best match some words",
		Example: `  kubectl mnemo search memories/alice 'green tea' --limit 3
  kubectl mnemo search memories/alice tea --where "self.metadata.topic == 'food'"
  kubectl mnemo search transcript/support order -o json`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeEntity,
	}
	var query client.Query
	cmd.Flags().Int32Var(&query.Limit, "limit", 10, "The greatest number of hits, up to 1000")
	cmd.Flags().StringVar(&query.Where, "where", "", "A `CEL` expression over self that narrows what is searched")
	return withResult(p, cmd, p.showHits, func(ctx context.Context, args []string) (shape.Hits, error) {
		kind, name, err := parseEntity(args[0])
		if err != nil {
			return shape.Hits{}, err
		}
		if query.Limit < 1 {
			return shape.Hits{}, usageError(cmd, "--limit must be at least 1")
		}
		ref, err := p.connect(name)
		if err != nil {
			return shape.Hits{}, err
		}
		query.Text = args[1]
		return display.HitsOf(p.client.Search(ctx, kind, ref, query))
	})
}

func (p *plugin) showHits(s *screen, found shape.Hits) {
	if len(found.Hits) == 0 {
		p.note("No hits.")
		return
	}
	s.table("SCORE KEY CONTENT", len(found.Hits), func(i int) []string {
		hit := found.Hits[i]
		return []string{strconv.FormatFloat(hit.Score, 'f', 3, 64), hit.Key, withRole(hit)}
	})
}

// withRole is an entry's text, after its role if it is a message.
func withRole(e shape.Entry) string {
	if e.Role == "" {
		return e.Content
	}
	return e.Role + ": " + e.Content
}
