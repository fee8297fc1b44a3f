package plugin

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
)

func newUpdate(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update NAME (ID|KEY | --key KEY) [TEXT]",
		Short: "Change a memory's text or metadata",
		Long: `Change a memory's text, its metadata or both. What is not given is kept, as are the memory's id,
age and position. A TEXT of - is all of standard input.`,
		Example: `  # New text, same metadata
  kubectl mnemo update alice drink 'Likes green tea.' --reason 'said so'

  # Replace the metadata, unless the collection has moved on from sequence 3
  kubectl mnemo update alice drink --metadata '{"topic":"tea"}' --expected 3`,
		Args:              arguments(1, 3),
		ValidArgsFunction: p.completeName("memories"),
	}
	key := cmd.Flags().String("key", "", "The memory's key, in place of the second argument")
	metadata := cmd.Flags().String("metadata", "", "`JSON` that replaces all of the metadata; '' removes it")
	reason, guard, out := reasonFlag(cmd), guardFlags(cmd), p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, byKey, texts := cmd.Context(), cmd.Flags().Changed("key"), args[1:]
		if !byKey && len(texts) > 0 {
			texts = texts[1:]
		}
		revision := edit.Revision{Target: edit.Target{Key: *key}, Reason: *reason}
		if cmd.Flags().Changed("metadata") {
			revision.Metadata = new(json.RawMessage(*metadata))
		}
		switch {
		case !byKey && len(args) == 1, len(texts) > 1:
			return usageError(cmd, errors.New("name the memory once, by an argument or by --key"))
		case len(texts) == 1:
			text, err := p.text(ctx, texts[0])
			if revision.Content = &text; err != nil {
				return err
			}
		case revision.Metadata == nil:
			return usageError(cmd, errors.New("give new text, --metadata or both"))
		}
		m, err := p.memories(ctx, args[0], false)
		if err == nil && !byKey {
			revision.Target, err = edit.Resolve(ctx, m, args[1])
		}
		if err != nil {
			return err
		}
		applied, err := edit.Revise(ctx, m, *guard, revision)
		if err != nil {
			return err
		}
		return printApplied(out, applied)
	}
	return cmd
}
