package plugin

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

type logCommand struct {
	*plugin
	out  *output
	name string
	tail int64
}

func newLog(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log NAME",
		Short: "Read a transcript",
		Long: `Read a transcript as a conversation, or as the message array of a provider. Messages come out as they are
stored; a View repairs and converts them. For a provider, --tail leaves out a tool result whose call does not fit.
With --follow, JSON is one message a line.`,
		Example: `  # The last ten messages, and then each new one
  kubectl mnemo log support --tail 10 --follow

  # As it was sent to the provider
  kubectl mnemo log support -o openai-chat`,
		Args:              arguments(1, 1),
		ValidArgsFunction: p.completeName("transcripts"),
	}
	l := &logCommand{plugin: p, out: p.promptOutput(cmd)}
	cmd.Flags().Int64Var(&l.tail, "tail", -1, "Show only this many messages from the end; -1 shows all")
	follow := cmd.Flags().BoolP("follow", "f", false, "Go on to show messages as they are appended")
	cmd.MarkFlagsMutuallyExclusive("follow", "request")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := p.transcript(cmd.Context(), args[0], false)
		if err != nil {
			return err
		}
		l.name = t.Ref().Name
		if l.tail < 0 {
			l.tail = math.MaxInt64
		}
		if *follow {
			return untilInterrupted(cmd.Context(), l.follow(cmd.Context(), t))
		}
		return l.once(cmd.Context(), t)
	}
	return cmd
}

func (l *logCommand) once(ctx context.Context, t *client.Transcript) error {
	if l.out.forProvider() && 0 < l.tail && l.tail <= math.MaxInt32 {
		return l.window(ctx, t.Ref())
	}
	all, err := t.Snapshot(ctx)
	if err != nil {
		return err
	}
	tail, err := all.Latest(ctx, l.tail)
	if err != nil {
		return err
	}
	if !l.out.structured() && !l.out.forProvider() {
		return each(tail.Messages(ctx), l.stream)
	}
	messages, err := tail.Collect(ctx)
	if err != nil {
		return err
	}
	shown, entries := make([]shape.Message, len(messages)), make([]render.Entry, len(messages))
	for i, m := range messages {
		shown[i], entries[i] = display.MessageOf(m), entryOf(l.name, m)
	}
	if l.out.forProvider() {
		return l.printExact(entries)
	}
	return l.out.print(shape.Messages{Basis: display.BasisOf(all.Basis()), Messages: shown}, nil)
}

// window prints the end of a transcript as a View selects it: without a tool result whose call does not fit.
func (l *logCommand) window(ctx context.Context, ref client.Ref) error {
	source := v1alpha1.ViewSource{Name: "transcript", Select: &v1alpha1.Select{Last: new(int32(l.tail))}}
	source.Transcript = &v1alpha1.SourceReference{Name: ref.Name, ID: ref.ID}
	capture, err := l.client.Capture(ctx, ref.Namespace, v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{source}})
	if errors.Is(err, client.ErrTooLarge) {
		l.note("Note: the last tool call and its results are more than %s", plural(l.tail, "message", "messages"))
	} else if err != nil {
		return err
	}
	entries := make([]render.Entry, len(capture.Entries))
	for i, e := range capture.Entries {
		entries[i] = render.Entry{Source: l.name, Key: e.Key, Message: e.Message}
	}
	return l.printExact(entries)
}

// printExact prints entries in the chosen provider's format as they are stored, or nothing if one of them cannot be.
func (l *logCommand) printExact(entries []render.Entry) error {
	prompt, err := render.Exact(l.out.format(), entries, render.Options{SystemInPlace: !l.out.request})
	if err != nil {
		return err
	}
	return l.out.printPrompt(client.Prompt{System: prompt.System, Messages: prompt.Messages})
}

// follow prints the tail and then each new message. After a gap in the watch, it reads the messages that it missed.
func (l *logCommand) follow(ctx context.Context, t *client.Transcript) error {
	var end int64
	return each(t.Watch(ctx), func(event client.TranscriptEvent) error {
		added := event.Range.End() - end
		end = event.Range.End()
		switch {
		case event.Gap && added < 0:
			return errors.New("the transcript was restored to an earlier state; read it again")
		case event.Gap:
			return each(event.Snapshot.Tail(added).Messages(ctx), l.stream)
		case event.Baseline:
			tail, err := event.Snapshot.Latest(ctx, l.tail)
			if err != nil {
				return err
			}
			return each(tail.Messages(ctx), l.stream)
		case len(event.Redacted) > 0:
			l.note("Note: %s redacted", describeIndexes(event.Redacted))
		case event.Retracted.Count > 0:
			l.note("Note: messages from %d on retracted", event.Retracted.Start)
		}
		for _, m := range event.Messages {
			if err := l.stream(m); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *logCommand) stream(m client.StoredMessage) error {
	if !l.out.forProvider() {
		return l.out.stream(display.MessageOf(m), func(s *screen) { showMessage(s, "", m) })
	}
	prompt, err := render.Exact(l.out.format(), []render.Entry{entryOf(l.name, m)}, render.Options{SystemInPlace: true})
	if err != nil {
		return err
	}
	return l.out.stream(prompt.Messages[0], nil)
}

func entryOf(source string, m client.StoredMessage) render.Entry {
	return render.Entry{Source: source, Key: strconv.FormatInt(m.Ref.Index, 10), Message: &m.Message}
}

func showMessage(s *screen, indent string, m client.StoredMessage) {
	mark := ""
	if m.Message.Redacted {
		mark = " (redacted)"
	}
	s.line("%s[%d] %s%s", indent, m.Ref.Index, m.Role, mark)
	text := strings.TrimPrefix(render.Text([]render.Entry{{Message: &m.Message}}), string(m.Role)+": ")
	if text != "" {
		s.block(indent+"  ", text)
	}
}
