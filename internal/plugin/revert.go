package plugin

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
)

func newRevert(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert NAME (ID|KEY)",
		Short: "Give a memory an earlier value again",
		Long: `Give a memory the value that it had before its last change, or at a sequence, in a new commit.
The value comes from the Records. They have all of its metadata only if history.metadataFields was ["*"].
The expiry stays as it is, and a delete cannot be undone.`,
		Example: `  kubectl mnemo revert alice drink

  # To a sequence that kubectl mnemo history shows
  kubectl mnemo revert alice drink --to 3`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeName("memories"),
	}
	to := cmd.Flags().Int64("to", 0, "The collection's `SEQUENCE` at which the memory had the value")
	reason := cmd.Flags().String("reason", "", "Why, for the history")
	guard := guardFlags(cmd)
	return withResult(p, cmd, showReverted, func(ctx context.Context, args []string) (edit.Reverted, error) {
		if cmd.Flags().Changed("to") && *to < 1 {
			return edit.Reverted{}, usageError(cmd, "--to must be at least 1")
		}
		m, err := p.memories(ctx, args[0], false)
		if err != nil {
			return edit.Reverted{}, err
		}
		target, err := edit.Resolve(ctx, m, args[1])
		if err != nil {
			return edit.Reverted{}, err
		}
		reverted, err := edit.Revert(ctx, m, *guard, target, *to, *reason)
		if err == nil && !reverted.Whole {
			p.note(`Warning: could not bring back metadata that history.metadataFields did not name; ` +
				`it stays as it is now. With ["*"], Records keep whole values`)
		}
		return reverted, err
	})
}

func showReverted(s *screen, reverted edit.Reverted) {
	if len(reverted.Changes) == 0 {
		s.line("memory unchanged: it has the value of sequence %d, and a revert leaves the expiry alone", reverted.To)
	} else {
		s.line("memory %s reverted to sequence %d", reverted.Changes[0].ID, reverted.To)
	}
	showReplay(s, reverted.Written)
}
