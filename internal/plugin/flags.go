package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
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

// completionTimeout keeps a cluster that does not answer from freezing the shell.
const completionTimeout = 10 * time.Second

// noFiles keeps the shell from offering file names.
const noFiles = cobra.ShellCompDirectiveNoFileComp

// names lists a resource's objects, each after prefix. It drops errors, since a completion has nowhere to show them.
func (p *plugin) names(ctx context.Context, resource, prefix, typed string) []string {
	config, namespace, err := p.config()
	if err != nil {
		return nil
	}
	c, err := metadata.NewForConfig(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	objects := c.Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace(namespace)
	list, err := objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	var names []string
	for _, object := range list.Items {
		if name := prefix + object.Name; strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names
}

// completeName completes a NAME that comes before any other argument: a first argument, or the value of a flag.
func (p *plugin) completeName(resource string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, noFiles
		}
		return p.names(cmd.Context(), resource, "", typed), noFiles
	}
}

// completeEntity completes a first argument that is KIND/NAME, and leaves a FILE after it to the shell.
func (p *plugin) completeEntity(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch {
	case len(args) == 1 && strings.Contains(cmd.Use, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) > 0:
		return nil, noFiles
	}
	memories := p.names(cmd.Context(), "memories", "memories/", typed)
	return append(memories, p.names(cmd.Context(), "transcripts", "transcript/", typed)...), noFiles
}
