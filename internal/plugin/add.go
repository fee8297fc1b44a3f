package plugin

import (
	"encoding/json"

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
	key := cmd.Flags().String("key", "", "A name for the memory, unique in its collection; it outlives a delete, so keep private text out of it")
	metadata := cmd.Flags().String("metadata", "", "Any `JSON` value to store with the text")
	create := cmd.Flags().Bool("create", false, "Create the collection if it does not exist")
	reason, guard, out := reasonFlag(cmd), guardFlags(cmd), p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := p.text(cmd.Context(), args[1])
		if err != nil {
			return err
		}
		// Checked first, so that a typing error does not leave an empty collection behind.
		v, err := value.New(text, json.RawMessage(*metadata))
		if err != nil {
			return err
		}
		m, err := p.memories(cmd.Context(), args[0], *create)
		if err != nil {
			return suggestCreate(err, *create)
		}
		applied, err := edit.Apply(cmd.Context(), m, *guard, edit.Change{Action: client.Create, Key: *key, Value: edit.Value(v), Reason: *reason})
		if err != nil {
			return err
		}
		return printApplied(out, applied)
	}
	return cmd
}
