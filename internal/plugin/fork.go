package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newFork(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork KIND/NAME NEW",
		Short: "Copy an entity, to go on from there separately",
		Long: `Create an entity with the content, labels, annotations and settings of another, and a new id.
From then on the two share nothing: what is erased in one stays in the other.`,
		Example: `  kubectl mnemo fork memories/alice alice-trial

  # Try the answer at index 12 again, and keep the first attempt
  kubectl mnemo fork transcript/support support-2 --before 12`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeEntity,
	}
	before := cmd.Flags().Int64("before", 0, "Copy only the messages below this `INDEX`")
	p.creationFlags(cmd)
	return withResult(p, cmd, showInventory, func(ctx context.Context, args []string) (inventory, error) {
		if !cmd.Flags().Changed("before") {
			before = nil
		}
		return p.fork(ctx, args[0], args[1], before)
	})
}

func (p *plugin) fork(ctx context.Context, source, name string, before *int64) (inventory, error) {
	kind, _, err := parseEntity(source)
	if err != nil {
		return inventory{}, err
	}
	if name, err = nameOf(kind, name); err != nil {
		return inventory{}, err
	}
	e, err := p.entity(ctx, source)
	if err != nil {
		return inventory{}, err
	}
	defer p.progress("forking", -1).clear()
	var fork edit.Entity
	if t, ok := e.(*client.Transcript); ok {
		fork, err = forkTranscript(ctx, t, name, before)
	} else if before != nil {
		err = errors.New("--before is for a transcript")
	} else {
		fork, err = e.(*edit.Memories).Fork(ctx, name)
	}
	if err != nil {
		return inventory{}, err
	}
	size, err := fork.Size(ctx)
	return inventoryOf(name, "forked", client.Inventory{Kind: kind, Basis: size.Basis, Count: size.Count}), err
}

func forkTranscript(ctx context.Context, t *client.Transcript, name string, before *int64) (edit.Entity, error) {
	messages, err := t.Snapshot(ctx)
	if err == nil && before != nil {
		if end := messages.Ref().End(); *before < 0 || *before > end {
			return nil, fmt.Errorf("--before must be from 0 to %d, the index of the next message", end)
		}
		messages, err = messages.Narrow(0, *before)
	}
	if err != nil {
		return nil, err
	}
	return messages.Fork(ctx, name)
}
