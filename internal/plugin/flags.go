package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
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
	cmd.Flags().Func("operation", operation, nonEmpty(&guard.Operation))
	return guard
}

func parseBasis(text string) (*shape.Basis, error) {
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
	return &shape.Basis{ID: id, Sequence: number}, nil
}

// nonEmpty is for a flag that guards or narrows a write, which an unset shell variable must not turn off.
func nonEmpty(into *string) func(string) error {
	return func(text string) error {
		if text == "" {
			return errors.New("it must not be empty")
		}
		*into = text
		return nil
	}
}

func ifMatchFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().Func("if-match", "Write only if the memory still has this `etag`, which get shows", nonEmpty(into))
}

func ttlFlag(cmd *cobra.Command, into **time.Duration) {
	const usage = "Delete the memory after this `duration`, such as 24h; 0 removes its expiry"
	cmd.Flags().Func("ttl", usage, func(text string) error {
		ttl, err := time.ParseDuration(text)
		if err != nil || ttl < 0 {
			return errors.New("write a duration such as 90s, 24h or, for 30 days, 720h")
		}
		*into = &ttl
		return nil
	})
}

func atFlag(cmd *cobra.Command, into *time.Time) {
	const usage = "The `time` at which it happened, such as 2026-01-31T09:00:00Z"
	cmd.Flags().Func("at", usage, func(text string) (err error) {
		if *into, err = time.Parse(time.RFC3339, text); err != nil || into.IsZero() {
			return errors.New("write a time with its zone, such as 2026-01-31T09:00:00Z")
		}
		return nil
	})
}

// creationFlags gives --label and --storage to a command that may create an entity.
func (p *plugin) creationFlags(cmd *cobra.Command) {
	p.storage.register(cmd, "storage", "", "Where what is created keeps its Pages",
		string(v1alpha1.StorageCluster), string(v1alpha1.StorageBucket))
	const usage = "Give what is created this label, as `KEY=VALUE`; may be repeated"
	cmd.Flags().Func("label", usage, func(text string) error {
		parsed, err := labels.ConvertSelectorToLabelsMap(text)
		if err != nil || len(parsed) == 0 {
			return fmt.Errorf("write KEY=VALUE with a valid label: %w", cmp.Or(err, errors.New("it is empty")))
		}
		p.labels = labels.Merge(p.labels, parsed)
		return nil
	})
}

// createFlag gives a write its --create, and the flags that go with it.
func (p *plugin) createFlag(cmd *cobra.Command, noun string) *bool {
	create := cmd.Flags().Bool("create", false, "Create the "+noun+" if it does not exist")
	p.creationFlags(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if len(p.labels) > 0 && !*create {
			return usageError(cmd, "--label needs --create; kubectl label changes the labels of an existing %s", noun)
		}
		if p.storage.value != "" && !*create {
			return usageError(cmd, "--storage needs --create; spec.storage moves an existing %s", noun)
		}
		return nil
	}
	return create
}

// selectorFlag may be repeated, and then all of the selectors must match. Keeping only the last, as kubectl does,
// would have forget remove more than was meant.
func selectorFlag(cmd *cobra.Command, usage string) *string {
	selector := new(string)
	cmd.Flags().FuncP("selector", "l", usage, func(text string) error {
		if *selector != "" && text != "" {
			text = *selector + "," + text
		}
		return nonEmpty(selector)(text)
	})
	return selector
}
