package plugin

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func eventOf(e client.Event) shape.Event {
	basis := display.BasisOf(e.Basis)
	return shape.Event{
		Basis: basis, Baseline: e.Baseline, Gap: e.Gap, Time: e.Time.UTC(), User: e.User, Origin: e.Origin,
	}
}

func newWatch(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch KIND/NAME",
		Short: "Show changes as they commit",
		Long:  "Show a baseline and then every commit, in order, until interrupted. JSON is one event a line.",
		Example: `  kubectl mnemo watch memories/alice
  kubectl mnemo watch transcript/support -o json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: p.completeEntity,
	}
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		e, err := p.entity(ctx, args[0])
		if err != nil {
			return err
		}
		switch handle := e.(type) {
		case *edit.Memories:
			err = each(handle.Watch(ctx), out.memoriesEvent)
		case *client.Transcript:
			err = each(handle.Watch(ctx), out.transcriptEvent)
		}
		return untilInterrupted(ctx, err)
	}
	return cmd
}

// each calls do with every value, and stops at the first error of either.
func each[T any](values iter.Seq2[T, error], do func(T) error) error {
	for v, err := range values {
		if err != nil {
			return err
		}
		if err := do(v); err != nil {
			return err
		}
	}
	return nil
}

// untilInterrupted makes an interrupt the normal end of a command that has no other.
func untilInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (o *output) memoriesEvent(e client.MemoriesEvent[json.RawMessage]) error {
	shown := eventOf(e.Event)
	if e.Baseline {
		shown.Items = display.ItemsOf(e.Items...)
	}
	for _, c := range e.Changes {
		shown.Changes = append(shown.Changes, shape.Change{
			Action: c.Action, ID: c.ID, Key: c.Key, Reason: c.Reason,
			Content: c.Value.Content, Metadata: c.Value.Metadata, At: c.At, ExpiresAt: c.ExpiresAt,
		})
	}
	return o.stream(shown, func(s *screen) { showEvent(s, shown, plural(len(e.Items), "memory", "memories")) })
}

func (o *output) transcriptEvent(e client.TranscriptEvent) error {
	shown := eventOf(e.Event)
	shown.Range, shown.StartsSegment = &v1alpha1.Range{Start: e.Range.Start, Count: e.Range.Count}, e.StartsSegment
	for _, m := range e.Messages {
		shown.Messages = append(shown.Messages, display.MessageOf(m))
	}
	for _, m := range e.Replacements {
		shown.Redacted = append(shown.Redacted, display.MessageOf(m))
	}
	if e.Retracted.Count > 0 {
		shown.Retracted = &v1alpha1.Range{Start: e.Retracted.Start, Count: e.Retracted.Count}
	}
	return o.stream(shown, func(s *screen) {
		showEvent(s, shown, plural(e.Range.Count, "message", "messages"))
		for _, m := range slices.Concat(e.Messages, e.Replacements) {
			showMessage(s, "  ", m)
		}
	})
}

// showEvent writes a commit as its Record would look. size says how much a baseline holds, such as "3 memories".
func showEvent(s *screen, e shape.Event, size string) {
	switch {
	case e.Gap:
		s.line("sequence %d  some commits were missed; now %s", e.Basis.Sequence, size)
	case e.Baseline:
		s.line("sequence %d  watching %s", e.Basis.Sequence, size)
	default:
		record := display.Record{Sequence: e.Basis.Sequence, Time: e.Time, User: e.User, Origin: &e.Origin}
		record.Changes, record.Range = e.Changes, e.Range
		if e.StartsSegment {
			record.Type = v1alpha1.RecordSegmentStarted
		}
		record.Retracted = e.Retracted
		for _, m := range e.Redacted {
			record.Indexes = append(record.Indexes, m.Index)
		}
		showRecord(s, "", record, false)
	}
}
