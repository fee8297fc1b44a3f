package plugin

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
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
	guard, out := guardFlags(cmd), p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && len(*keys) == 0 {
			return usageError(cmd, errors.New("name a memory; kubectl delete memories NAME deletes a whole collection"))
		}
		m, err := p.memories(cmd.Context(), args[0], false)
		if err != nil {
			return err
		}
		var changes []edit.Change
		for _, name := range args[1:] {
			target, err := edit.Resolve(cmd.Context(), m, name)
			if err != nil {
				return err
			}
			changes = append(changes, target.Delete(*reason))
		}
		for _, key := range *keys {
			changes = append(changes, edit.Target{Key: key}.Delete(*reason))
		}
		applied, err := edit.Apply(cmd.Context(), m, *guard, changes...)
		if err != nil {
			return err
		}
		return printApplied(out, applied)
	}
	return cmd
}
