package plugin

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

func newDelete(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME (ID|KEY | --key KEY)...",
		Short: "Delete memories and erase their text",
		Long: `Delete memories, all or none, and erase every version of their text from Mnemo.
To delete a whole collection, use kubectl delete memories NAME.`,
		Example:           `  kubectl mnemo delete alice drink`,
		Args:              arguments(1, 1+journal.MaxBatch),
		ValidArgsFunction: p.completeName("memories"),
	}
	keys := cmd.Flags().StringArray("key", nil, "A memory's key, in place of an argument; may be repeated")
	reason := cmd.Flags().String("reason", "", "Why, for those who watch; it is erased with the memory")
	var ifMatch string
	ifMatchFlag(cmd, &ifMatch)
	guard := guardFlags(cmd)
	return withResult(p, cmd, showApplied, func(ctx context.Context, args []string) (shape.Applied, error) {
		if len(args) == 1 && len(*keys) == 0 {
			return shape.Applied{}, usageError(cmd,
				"name a memory; kubectl delete memories NAME deletes a whole collection")
		}
		m, err := p.memories(ctx, args[0], false)
		if err != nil {
			return shape.Applied{}, err
		}
		var changes []edit.Change
		for _, name := range args[1:] {
			target, err := edit.Resolve(ctx, m, name)
			if err != nil {
				return shape.Applied{}, err
			}
			changes = append(changes, target.Delete(*reason))
		}
		for _, key := range *keys {
			changes = append(changes, edit.ItemRef{Key: key}.Delete(*reason))
		}
		if changes[0].IfMatch = ifMatch; ifMatch != "" && len(changes) > 1 {
			return shape.Applied{}, usageError(cmd, "--if-match is for one memory")
		}
		return edit.Apply(ctx, m, *guard, changes...)
	})
}
