package plugin

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

func newUpdate(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update NAME (ID|KEY | --key KEY) [TEXT]",
		Short: "Change a memory's text, metadata or expiry",
		Long: `Change a memory's text, metadata, at or expiry. What is not given is kept, as are the memory's id,
age and position, except that new text happens now. A TEXT of - is all of standard input.`,
		Example: `  # New text, same metadata
  kubectl mnemo update alice drink 'Likes green tea.' --reason 'said so'

  # Replace the metadata, unless the collection has moved on from sequence 3
  kubectl mnemo update alice drink --metadata '{"topic":"tea"}' --expected 3`,
		Args:              arguments(1, 3),
		ValidArgsFunction: p.completeName("memories"),
	}
	key := cmd.Flags().String("key", "", "The memory's key, in place of the second argument")
	metadata := cmd.Flags().String("metadata", "", "`JSON` that replaces all of the metadata; '' removes it")
	reason := cmd.Flags().String("reason", "", "Why, for the history")
	var revision edit.Revision
	ifMatchFlag(cmd, &revision.IfMatch)
	ttlFlag(cmd, &revision.TTL)
	atFlag(cmd, &revision.At)
	guard := guardFlags(cmd)
	return withResult(p, cmd, showApplied, func(ctx context.Context, args []string) (shape.Applied, error) {
		// Without --key, the second argument names the memory. What follows is the text.
		byKey, texts := cmd.Flags().Changed("key"), args[1:]
		if !byKey && len(texts) > 0 {
			texts = texts[1:]
		}
		revision.Key, revision.Reason = *key, *reason
		if cmd.Flags().Changed("metadata") {
			revision.Metadata = new(json.RawMessage(*metadata))
		}
		switch {
		case !byKey && len(args) == 1, len(texts) > 1:
			return shape.Applied{}, usageError(cmd, "name the memory once, by an argument or by --key")
		case len(texts) == 1:
			text, err := p.text(ctx, texts[0])
			if err != nil {
				return shape.Applied{}, err
			}
			revision.Content = &text
		case revision.IsEmpty():
			return shape.Applied{}, usageError(cmd, "give new text, --metadata, --ttl or --at")
		}
		m, err := p.memories(ctx, args[0], false)
		if err == nil && !byKey {
			revision.ItemRef, err = edit.Resolve(ctx, m, args[1])
		}
		if err != nil {
			return shape.Applied{}, err
		}
		return edit.Revise(ctx, m, *guard, revision)
	})
}
