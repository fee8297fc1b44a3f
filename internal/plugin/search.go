package plugin

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newSearch(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search KIND/NAME QUERY",
		Short: "Find the memories or messages that best match some words",
		Long: `Find the memories or messages that best match some words. With --selector, give KIND in place of
KIND/NAME: all entities of that kind that match are searched as one, and each hit has the name of its own.`,
		Example: `  kubectl mnemo search memories/alice 'green tea' --limit 3
  kubectl mnemo search memories/alice tea --where "self.metadata.topic == 'food'"
  kubectl mnemo search transcript/support order -o json
  # All conversations of one user
  kubectl mnemo search transcripts refund -l user=zoe`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeEntity,
	}
	var query client.Query
	cmd.Flags().Int32Var(&query.Limit, "limit", 10, "The greatest number of hits, up to 1000")
	cmd.Flags().StringVar(&query.Where, "where", "", "A `CEL` expression over self that narrows what is searched")
	cmd.Flags().StringVar(&query.HalfLife, "half-life", "",
		"Halve a score for each `span` of age, such as 30d, in place of the entity's spec.search.halfLife")
	selector := selectorFlag(cmd, "Search all entities of the kind that match this label `selector`")
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if query.Text = args[1]; query.Limit < 1 {
			return usageError(cmd, "--limit must be at least 1")
		}
		if *selector == "" {
			return p.searchOne(cmd.Context(), out, args[0], query)
		}
		kind, known := kinds[strings.ToLower(args[0])]
		if !known {
			return usageError(cmd, "with --selector, give memories or transcripts in place of %q", args[0])
		}
		return p.searchAll(cmd.Context(), out, kind, *selector, query)
	}
	return cmd
}

func (p *plugin) searchOne(ctx context.Context, out *output, entity string, query client.Query) error {
	kind, name, err := parseEntity(entity)
	if err != nil {
		return err
	}
	ref, err := p.connect(name)
	if err != nil {
		return err
	}
	found, err := display.HitsOf(p.client.Search(ctx, kind, ref, query))
	if err != nil {
		return err
	}
	p.noteWordsOnly(found.WordsOnly)
	return out.print(found, p.hitTable("SCORE KEY CONTENT", len(found.Hits), func(i int) []string {
		hit := found.Hits[i]
		return []string{scoreOf(hit), hit.Key, withRole(hit)}
	}))
}

func (p *plugin) searchAll(
	ctx context.Context, out *output, kind v1alpha1.EntityKind, selector string, query client.Query,
) error {
	if _, err := p.connect(""); err != nil {
		return err
	}
	found, err := display.NamedHitsOf(p.client.SearchAll(ctx, kind, p.namespace, selector, query))
	if err != nil {
		return err
	}
	p.noteWordsOnly(found.WordsOnly)
	return out.print(found, p.hitTable("SCORE NAME KEY CONTENT", len(found.Hits), func(i int) []string {
		hit := found.Hits[i]
		return []string{scoreOf(hit.Entry), hit.Name, hit.Key, withRole(hit.Entry)}
	}))
}

func (p *plugin) noteWordsOnly(notes []client.WordsOnly) {
	for _, note := range notes {
		p.note("%s: %s.", note.Source, note.Message)
	}
}

func (p *plugin) hitTable(header string, count int, row func(i int) []string) func(*screen) {
	return func(s *screen) {
		if count == 0 {
			p.note("No hits.")
			return
		}
		s.table(header, count, row)
	}
}

func scoreOf(hit shape.Entry) string { return strconv.FormatFloat(hit.Score, 'f', 3, 64) }

// withRole is an entry's text, after its role if it is a message.
func withRole(e shape.Entry) string {
	if e.Role == "" {
		return e.Content
	}
	return e.Role + ": " + e.Content
}
