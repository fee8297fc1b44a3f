package plugin

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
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
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind, name, err := parseEntity(args[0])
		if err != nil {
			return err
		}
		if query.Text = args[1]; query.Limit < 1 {
			return usageError(cmd, errors.New("--limit must be at least 1"))
		}
		c, ref, err := p.connect(name)
		if err != nil {
			return err
		}
		found, err := c.Search(cmd.Context(), kind, ref, query)
		if err != nil {
			return err
		}
		result := display.HitsOf(found)
		return out.print(result, func(s *screen) {
			if len(result.Hits) == 0 {
				p.note("No hits.")
				return
			}
			s.table("SCORE KEY CONTENT", len(result.Hits), func(i int) []string {
				hit := result.Hits[i]
				return []string{strconv.FormatFloat(hit.Score, 'f', 3, 64), hit.Key, spoken(hit)}
			})
		})
	}
	return cmd
}

// spoken is an entry's text, after its role if it is a message.
func spoken(e display.Entry) string {
	if e.Role == "" {
		return e.Content
	}
	return e.Role + ": " + e.Content
}
