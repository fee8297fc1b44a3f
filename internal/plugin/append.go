package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newAppend(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "append NAME TEXT",
		Short: "Append to a transcript",
		Long: `Append a message to a transcript. With --format, TEXT is the JSON of a message or of an array of
them, which are appended all or none. A TEXT of - is all of standard input.`,
		Example: `  kubectl mnemo append support 'Where is my order?' --create
  kubectl mnemo append support --role assistant 'It ships today.'

  # A provider's message is kept exactly
  kubectl mnemo append support --format openai-chat '{"role":"assistant","content":null,"refusal":"No."}'`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeName("transcripts"),
	}
	role, format := choice{value: string(v1alpha1.RoleUser)}, choice{}
	role.register(cmd, "role", "", "The speaker", "user", "assistant", "system", "developer", "tool")
	format.register(cmd, "format", "", "Read TEXT as JSON in this format", namesOf(source.MessageFormats())...)
	cmd.MarkFlagsMutuallyExclusive("role", "format")
	var at time.Time
	atFlag(cmd, &at)
	metadata := cmd.Flags().String("metadata", "", "Any `JSON` value to store with each message; no provider sees it")
	create, guard := p.createFlag(cmd, "transcript"), guardFlags(cmd)
	return withResult(p, cmd, showAppended, func(ctx context.Context, args []string) (shape.Appended, error) {
		text, err := p.text(ctx, args[1])
		if err != nil {
			return shape.Appended{}, err
		}
		messages, err := parseMessages(text, client.Role(role.value), source.Format(format.value))
		if err != nil {
			return shape.Appended{}, err
		}
		for i, m := range messages {
			m.At, m.Metadata = cmp.Or(value.Timestamp(at), m.At), cmp.Or(v1alpha1.JSONText(*metadata), m.Metadata)
			if messages[i], err = transcript.Decode(m); err != nil {
				return shape.Appended{}, err
			}
		}
		t, err := p.transcript(ctx, args[0], *create)
		if err != nil {
			return shape.Appended{}, suggestCreate(err, *create)
		}
		return edit.Append(ctx, t, *guard, messages...)
	})
}

func parseMessages(text string, role client.Role, format source.Format) ([]client.Message, error) {
	if format == "" {
		m, err := transcript.Decode(client.Message{Role: role, Content: text})
		return []client.Message{m}, err
	}
	file, err := source.ParseMessages(text, format)
	if err != nil {
		return nil, err
	}
	if len(file.Conversations) > 1 {
		return nil, errors.New("this is more than one conversation; use kubectl mnemo import")
	}
	var messages []client.Message
	for _, m := range file.Conversations[0].Messages {
		messages = append(messages, m.Message)
	}
	return messages, nil
}

func showAppended(s *screen, appended shape.Appended) {
	s.line("%s appended", describeRange(appended.Range))
	showReplay(s, appended.Written)
}

func describeRange(r v1alpha1.Range) string {
	if r.Count == 1 {
		return fmt.Sprintf("message %d", r.Start)
	}
	return fmt.Sprintf("messages %d to %d", r.Start, r.Start+r.Count-1)
}
