package plugin

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// event is a baseline or a commit, of either kind of entity.
type event struct {
	Basis    display.Basis   `json:"basis"`
	Baseline bool            `json:"baseline,omitempty"`
	Gap      bool            `json:"gap,omitempty"`
	Time     time.Time       `json:"time,omitzero"`
	User     string          `json:"user,omitempty"`
	Origin   v1alpha1.Origin `json:"origin,omitzero"`

	Items   []display.Item   `json:"items,omitzero"`
	Changes []display.Change `json:"changes,omitempty"`

	Range         *v1alpha1.Range   `json:"range,omitempty"`
	StartsSegment bool              `json:"startsSegment,omitempty"`
	Messages      []display.Message `json:"messages,omitempty"`
}

func eventOf(e client.Event) event {
	return event{Basis: display.BasisOf(e.Basis), Baseline: e.Baseline, Gap: e.Gap, Time: e.Time.UTC(), User: e.User, Origin: e.Origin}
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
			err = watchMemories(ctx, handle, out)
		case *client.Transcript:
			err = watchTranscript(ctx, handle, out)
		}
		return untilInterrupted(ctx, err)
	}
	return cmd
}

func watchMemories(ctx context.Context, m *edit.Memories, out *output) error {
	for e, err := range m.Watch(ctx) {
		if err != nil {
			return err
		}
		shown := eventOf(e.Event)
		if e.Baseline {
			shown.Items = display.ItemsOf(e.Items...)
		}
		for _, c := range e.Changes {
			shown.Changes = append(shown.Changes, display.Change{
				Action: c.Action, ID: c.ID, Key: c.Key, Content: c.Value.Content, Metadata: c.Value.Metadata, Reason: c.Reason,
			})
		}
		if err := out.stream(shown, func(s *screen) { shown.show(s, plural(len(e.Items), "memory", "memories")) }); err != nil {
			return err
		}
	}
	return nil
}

func watchTranscript(ctx context.Context, t *client.Transcript, out *output) error {
	for e, err := range t.Watch(ctx) {
		if err != nil {
			return err
		}
		shown := eventOf(e.Event)
		shown.Range, shown.StartsSegment = &v1alpha1.Range{Start: e.Range.Start, Count: e.Range.Count}, e.StartsSegment
		for _, m := range e.Messages {
			shown.Messages = append(shown.Messages, display.MessageOf(m))
		}
		err = out.stream(shown, func(s *screen) {
			shown.show(s, plural(e.Range.Count, "message", "messages"))
			for _, m := range e.Messages {
				showMessage(s, "  ", m)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// show writes a commit as its Record would look. size is that of a baseline.
func (e event) show(s *screen, size string) {
	switch {
	case e.Gap:
		s.line("sequence %d  some commits were missed; now %s", e.Basis.Sequence, size)
	case e.Baseline:
		s.line("sequence %d  watching %s", e.Basis.Sequence, size)
	default:
		record := display.Record{Sequence: e.Basis.Sequence, Time: e.Time, User: e.User, Origin: &e.Origin, Changes: e.Changes, Range: e.Range}
		if e.StartsSegment {
			record.Type = v1alpha1.RecordSegmentStarted
		}
		showRecord(s, "", record, false)
	}
}
