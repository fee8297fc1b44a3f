package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
)

// choice is a flag that takes one of some words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = word
	return nil
}

func (c *choice) register(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.allowed = allowed
	cmd.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, noFiles)))
}

// guardFlags gives a write its --expected and --operation. Neither may be empty: an unset
// shell variable must not turn a guarded write into an unguarded one.
func guardFlags(cmd *cobra.Command) *edit.Guard {
	guard := new(edit.Guard)
	const (
		expected  = "Write only if the entity is still at this `basis`: SEQUENCE, ID:SEQUENCE, or the basis of -o json"
		operation = "A `name` or CONTEXT/POSITION under which this write is stored once, however often it is repeated"
	)
	cmd.Flags().Func("expected", expected, func(text string) (err error) {
		guard.Expected, err = parseBasis(text)
		return err
	})
	cmd.Flags().Func("operation", operation, func(text string) error {
		if text == "" {
			return errors.New("it must not be empty")
		}
		guard.Operation = text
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
