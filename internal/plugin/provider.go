package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var providers = []string{string(v1alpha1.FormatOpenAIChat), string(v1alpha1.FormatOpenAIResponses), string(v1alpha1.FormatAnthropic)}

// promptOutput is the output of a command whose result can be sent to a model.
type promptOutput struct {
	*output
	request bool
}

func (p *plugin) promptOutput(cmd *cobra.Command) *promptOutput {
	o := &promptOutput{output: p.output(cmd, append([]string{asText}, providers...)...)}
	cmd.Flags().BoolVar(&o.request, "request", false, "With a provider's format, print the fields of its request instead of the bare array")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if o.request && !o.forProvider() {
			return usageError(cmd, errors.New("--request needs a provider's format as -o"))
		}
		return nil
	}
	return o
}

func (o *promptOutput) forProvider() bool { return slices.Contains(providers, o.value) }

// printPrompt prints entries in the chosen provider's format, or nothing if one of them cannot be.
func (o *promptOutput) printPrompt(entries []client.Entry) error {
	if !o.request {
		messages, err := o.messages(entries...)
		if err != nil {
			return err
		}
		return o.print(messages, nil)
	}
	prompt, err := o.prompt(entries...)
	switch {
	case err != nil:
		return err
	case o.value == string(v1alpha1.FormatOpenAIResponses):
		return o.print(map[string][]json.RawMessage{"input": prompt.Messages}, nil)
	}
	return o.print(prompt, nil)
}

// messages leaves system messages where they stand, since an array has no other place for them.
func (o *promptOutput) messages(entries ...client.Entry) ([]json.RawMessage, error) {
	messages := []json.RawMessage{}
	for _, e := range entries {
		prompt, err := o.prompt(e)
		if err != nil {
			return nil, err
		}
		messages = append(messages, prompt.Messages...)
		stored := cmp.Or(e.Message, &client.Message{}).JSON
		if len(prompt.Messages) == 0 && (stored != "" || len(prompt.System) > 0) {
			messages = append(messages, json.RawMessage(cmp.Or(stored, value.Marshal(client.Message{Role: v1alpha1.RoleSystem, Content: e.Content}))))
		}
	}
	return messages, nil
}

func (o *promptOutput) prompt(entries ...client.Entry) (client.Prompt, error) {
	format := v1alpha1.Format(o.value)
	entries = slices.Clone(entries)
	for i, e := range entries {
		// An import cannot tell the two providers apart by text alone.
		if format == v1alpha1.FormatAnthropic && e.Message != nil && importer.SuitsAnthropic(*e.Message) {
			entries[i].Message = &client.Message{Format: format, JSON: e.Message.JSON}
		}
	}
	return client.Capture{Entries: entries}.Prompt(format)
}
