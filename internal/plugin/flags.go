package plugin

import (
	"errors"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
)

// guardFlags gives a write its --expected and --operation. Neither may be empty: an unset
// shell variable must not turn a guarded write into an unguarded one.
func guardFlags(cmd *cobra.Command) *edit.Guard {
	guard := new(edit.Guard)
	cmd.Flags().Func("expected", "Write only if the entity is still at this `basis`: SEQUENCE, ID:SEQUENCE, or the basis of -o json",
		func(text string) (err error) {
			guard.Expected, err = parseBasis(text)
			return err
		})
	cmd.Flags().Func("operation", "A `name` or CONTEXT/POSITION under which this write is stored once, however often it is repeated",
		func(text string) error {
			if guard.Operation = text; text == "" {
				return errors.New("it must not be empty")
			}
			return nil
		})
	return guard
}

func parseBasis(text string) (*display.Basis, error) {
	id, sequence, both := strings.Cut(text, ":")
	if !both {
		id, sequence = "", text
	}
	var printed struct {
		ID       string `json:"id"`
		Sequence *int64 `json:"sequence"`
	}
	if jsonv2.Unmarshal([]byte(text), &printed) == nil && printed.Sequence != nil {
		id, sequence = printed.ID, strconv.FormatInt(*printed.Sequence, 10)
	}
	number, err := strconv.ParseInt(sequence, 10, 64)
	if err != nil || number < 0 || both && naming.CheckID("", id) != nil {
		return nil, errors.New(`write SEQUENCE, ID:SEQUENCE or {"id": ID, "sequence": SEQUENCE}`)
	}
	return &display.Basis{ID: id, Sequence: number}, nil
}

func reasonFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("reason", "", "Why, for the history")
}

// printApplied reports a write to a Memories.
func printApplied(out *output, applied edit.Applied) error {
	return out.print(applied, func(s *screen) {
		for _, c := range applied.Changes {
			s.line("memory %s %sd", c.ID, c.Action)
		}
		if len(applied.Changes) == 0 {
			s.line("memory unchanged")
		}
	})
}
