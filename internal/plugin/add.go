package plugin

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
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
	return p.storing(cmd, func(_ []string) edit.Change { return edit.Change{Action: client.Create, Key: *key} })
}

func newPut(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put NAME KEY TEXT",
		Short: "Add a memory with a key, or replace the one that has it",
		Long: `Add a memory with a key, or replace the whole value of the one that has it, metadata included.
Without --ttl it keeps its expiry. A key outlives a delete, so keep private text out of it.
A TEXT of - is all of standard input, its final newline included.`,
		Example: `  kubectl mnemo put alice summary 'Asked about order 4127.' --ttl 24h

  # Make the collection if need be, with the label by which its user can be forgotten
  kubectl mnemo put zoe drink 'Likes tea.' --create --label user=zoe`,
		Args:              arguments(3, 3),
		ValidArgsFunction: p.completeName("memories"),
	}
	var ifMatch string
	ifMatchFlag(cmd, &ifMatch)
	return p.storing(cmd, func(args []string) edit.Change {
		return edit.Change{Action: client.Put, Key: args[1], IfMatch: ifMatch}
	})
}

// storing completes a verb that writes a whole value, whose text is its last argument. Begin starts the change.
func (p *plugin) storing(cmd *cobra.Command, begin func(args []string) edit.Change) *cobra.Command {
	var ttl *time.Duration
	var at time.Time
	ttlFlag(cmd, &ttl)
	atFlag(cmd, &at)
	metadata := cmd.Flags().String("metadata", "", "Any `JSON` value to store with the text")
	reason := cmd.Flags().String("reason", "", "Why, for the history")
	create, guard := p.createFlag(cmd, "collection"), guardFlags(cmd)
	return withResult(p, cmd, showApplied, func(ctx context.Context, args []string) (shape.Applied, error) {
		text, err := p.text(ctx, args[len(args)-1])
		if err != nil {
			return shape.Applied{}, err
		}
		// The value is checked first, so that a typing error does not leave an empty collection behind.
		v, err := value.New(text, []byte(*metadata))
		if err != nil {
			return shape.Applied{}, err
		}
		m, err := p.memories(ctx, args[0], *create)
		if err != nil {
			return shape.Applied{}, suggestCreate(err, *create)
		}
		change := begin(args)
		change.Value, change.Reason, change.TTL, change.At = edit.Value(v), *reason, ttl, at
		return edit.Apply(ctx, m, *guard, change)
	})
}

// showApplied reports any write to a Memories.
func showApplied(s *screen, applied shape.Applied) {
	for _, c := range applied.Changes {
		done := string(c.Action) + "d"
		if c.Action == client.Put {
			done = "put"
		}
		s.line("memory %s %s", c.ID, done)
	}
	if len(applied.Changes) == 0 {
		s.line("memory unchanged")
	}
	showReplay(s, applied.Written)
}

func showReplay(s *screen, written shape.Written) {
	if written.Replayed {
		s.line("replayed: an earlier run stored this, and nothing was stored again")
	}
}
