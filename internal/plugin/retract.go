package plugin

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

func newRetract(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract NAME --from INDEX",
		Short: "Erase the end of a transcript",
		Long: `Erase the messages from an index on. Every read skips them, and their indexes are never used again.
It needs the verb redact on the transcript, and cannot be undone.`,
		Example: `  # Take back an answer, unless something has been appended since sequence 7
  kubectl mnemo retract support --from 12 --expected 7

  # Clear the conversation
  kubectl mnemo retract support --from 0`,
		Args:              arguments(1, 1),
		ValidArgsFunction: p.completeName("transcripts"),
	}
	from := cmd.Flags().Int64("from", 0, "The `INDEX` of the first message to erase")
	cobra.CheckErr(cmd.MarkFlagRequired("from"))
	guard := guardFlags(cmd)
	forPeople := func(s *screen, erased shape.Erased) {
		if erased.Changed {
			s.line("messages from %d on retracted", *from)
		} else {
			s.line("no message from %d on", *from)
		}
		showReplay(s, erased.Written)
	}
	return withResult(p, cmd, forPeople, func(ctx context.Context, args []string) (shape.Erased, error) {
		t, err := p.transcript(ctx, args[0], false)
		if err != nil {
			return shape.Erased{}, err
		}
		return edit.Retract(ctx, t, *guard, *from)
	})
}
