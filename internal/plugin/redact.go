package plugin

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

func newRedact(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redact NAME (INDEX... | --match TEXT [INDEX...])",
		Short: "Erase the text of messages, or one text from all of them",
		Long: `Erase the text and metadata of messages. Each keeps its index, role and tool-call ids, and says
[redacted]. With --match only that text goes, also where JSON has escaped it. Case and spacing count.
A TEXT of - is standard input less its final newline, which keeps it out of the shell's history.

It needs the verb redact on the transcript, and cannot be undone.`,
		Example: `  kubectl mnemo redact support 4 5
  kubectl mnemo redact support --match '4111 1111 1111 1111'`,
		Args:              arguments(1, 1+journal.MaxBatch),
		ValidArgsFunction: p.completeName("transcripts"),
	}
	var match string
	cmd.Flags().Func("match", "Erase only this `TEXT`, from every message that has it", func(text string) error {
		if match != "" {
			return errors.New("give one text for each run")
		}
		return nonEmpty(&match)(text)
	})
	guard := guardFlags(cmd)
	return withResult(p, cmd, showRedacted, func(ctx context.Context, args []string) (shape.Redacted, error) {
		indexes, err := parseIndexes(args[1:])
		if err != nil {
			return shape.Redacted{}, usageError(cmd, "%w", err)
		}
		if len(indexes) == 0 && match == "" {
			return shape.Redacted{}, usageError(cmd, "name a message by its index, or give --match")
		}
		t, err := p.transcript(ctx, args[0], false)
		if err != nil {
			return shape.Redacted{}, err
		}
		if match == "" {
			return edit.Redact(ctx, t, *guard, edit.Whole(indexes)...)
		}
		text, err := p.text(ctx, match)
		if err != nil {
			return shape.Redacted{}, err
		}
		if match == "-" {
			text = strings.TrimRight(text, "\r\n")
		}
		redacted, err := edit.RedactText(ctx, t, *guard, text, indexes)
		if len(redacted.Whole) > 0 {
			p.note("Note: %s lost all text, since a part would have left an invalid message",
				describeIndexes(redacted.Whole))
		}
		return redacted, err
	})
}

// parseIndexes returns each index once, in order.
func parseIndexes(args []string) ([]int64, error) {
	indexes := sets.New[int64]()
	for _, argument := range args {
		index, err := strconv.ParseInt(argument, 10, 64)
		if err != nil || index < 0 {
			return nil, fmt.Errorf("%.40q is not a message's index; to erase a text, pass --match", argument)
		}
		indexes.Insert(index)
	}
	return sets.List(indexes), nil
}

func showRedacted(s *screen, redacted shape.Redacted) {
	switch {
	case len(redacted.Indexes) == 0:
		s.line("no message has that text, unless in an id or in encoded data")
	case !redacted.Changed:
		s.line("%s already redacted", describeIndexes(redacted.Indexes))
	default:
		s.line("%s redacted", describeIndexes(redacted.Indexes))
	}
	showReplay(s, redacted.Written)
}

func describeIndexes(indexes []int64) string {
	list := strings.Trim(fmt.Sprint(indexes), "[]")
	if len(indexes) == 1 {
		return "message " + list
	}
	return "messages " + strings.ReplaceAll(list, " ", ", ")
}
