package plugin

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newAdd(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME TEXT",
		Short: "Add a memory",
		Long:  "Add a memory. A TEXT of - is all of standard input, its final newline included.",
		Example: `  # Make the collection if need be, and add to it
  kubectl mnemo add alice 'Likes tea.' --key drink --metadata '{"topic":"food"}' --create

  # A write that is safe to repeat
  kubectl mnemo add alice 'Lives in Lyon.' --operation run-7/remember`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeName("memories"),
	}
	key := cmd.Flags().String("key", "",
		"A name for the memory, unique in its collection; it outlives a delete, so keep private text out of it")
	metadata := cmd.Flags().String("metadata", "", "Any `JSON` value to store with the text")
	create := cmd.Flags().Bool("create", false, "Create the collection if it does not exist")
	reason := cmd.Flags().String("reason", "", "Why, for the history")
	guard := guardFlags(cmd)
	return withResult(p, cmd, showApplied, func(ctx context.Context, args []string) (edit.Applied, error) {
		text, err := p.text(ctx, args[1])
		if err != nil {
			return edit.Applied{}, err
		}
		// The value is checked first, so that a typing error does not leave an empty collection behind.
		v, err := value.New(text, []byte(*metadata))
		if err != nil {
			return edit.Applied{}, err
		}
		m, err := p.memories(ctx, args[0], *create)
		if err != nil {
			return edit.Applied{}, suggestCreate(err, *create)
		}
		change := edit.Change{Action: client.Create, Key: *key, Value: edit.Value(v), Reason: *reason}
		return edit.Apply(ctx, m, *guard, change)
	})
}

// showApplied reports any write to a Memories.
func showApplied(s *screen, applied edit.Applied) {
	for _, c := range applied.Changes {
		s.line("memory %s %sd", c.ID, c.Action)
	}
	if len(applied.Changes) == 0 {
		s.line("memory unchanged")
	}
}
