package plugin

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// output is a command's -o flag and its standard output.
type output struct {
	choice
	to io.Writer
	// request is the flag that promptOutput adds.
	request bool
}

const (
	asJSON = "json"
	asYAML = "yaml"
	asText = "text"
)

// output gives a command its -o flag. Every command has json and yaml.
func (p *plugin) output(cmd *cobra.Command, more ...string) *output {
	o := &output{to: p.Out}
	o.register(cmd, "output", "o", "Output format", append([]string{asJSON, asYAML}, more...)...)
	return o
}

// action is the work of a verb that ends with one result.
type action[T any] func(ctx context.Context, args []string) (T, error)

// withResult completes such a verb: cmd gets the -o flag, runs do, and prints the result in the chosen format.
func withResult[T any](p *plugin, cmd *cobra.Command, forPeople func(*screen, T), do action[T]) *cobra.Command {
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := do(cmd.Context(), args)
		if err != nil {
			return err
		}
		return out.print(result, func(s *screen) { forPeople(s, result) })
	}
	return cmd
}

func (o *output) structured() bool { return o.value == asJSON || o.value == asYAML }

// print writes v in the chosen format, or else what forPeople puts on a screen.
func (o *output) print(v any, forPeople func(*screen)) error { return o.write(v, forPeople, "  ", "") }

// stream is print for one of many values: a line of JSON, or a YAML document.
func (o *output) stream(v any, forPeople func(*screen)) error {
	return o.write(v, forPeople, "", "---\n")
}

func (o *output) write(v any, forPeople func(*screen), jsonIndent, yamlStart string) (err error) {
	var text string
	switch o.value {
	case "", asText:
		return show(o.to, forPeople)
	case asYAML:
		text, err = display.YAML(v)
		text = yamlStart + text
	default:
		text, err = display.JSON(v, jsonIndent)
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(o.to, text)
	return err
}

var providers = []string{"openai-chat", "openai-responses", "anthropic", "gemini"}

// promptOutput is output for a command whose result can be sent to a model.
func (p *plugin) promptOutput(cmd *cobra.Command) *output {
	o := p.output(cmd, append([]string{asText}, providers...)...)
	cmd.Flags().BoolVar(&o.request, "request", false,
		"With a provider's format, print the fields of its request instead of the bare array")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if o.request && !o.forProvider() {
			return usageError(cmd, "--request needs a provider's format as -o")
		}
		return nil
	}
	return o
}

func (o *output) forProvider() bool { return slices.Contains(providers, o.value) }

func (o *output) format() v1alpha1.Format { return v1alpha1.Format(o.value) }

// printPrompt prints the fields of a request in the chosen provider's format, or without --request its bare array.
func (o *output) printPrompt(prompt client.Prompt) error {
	if o.request {
		return o.print(prompt.Request(o.format()), nil)
	}
	return o.print(prompt.Messages, nil)
}

// screen is the only way in which commands write for people. Whatever goes through it is escaped.
type screen struct {
	// out keeps its first error for Flush.
	out *bufio.Writer
	// narrow cuts long text in tables.
	narrow bool
}

// show writes what draw puts on a screen.
func show(to io.Writer, draw func(*screen)) error {
	s := &screen{out: bufio.NewWriter(to), narrow: printers.IsTerminal(to)}
	draw(s)
	return s.out.Flush()
}

func (s *screen) line(format string, args ...any) {
	fmt.Fprintln(s.out, display.Line(fmt.Sprintf(format, args...)))
}

// block writes text with a prefix on every line, so that stored text cannot pass for the output around it.
func (s *screen) block(prefix, text string) {
	text = display.Text(strings.TrimSuffix(text, "\n"))
	fmt.Fprintln(s.out, prefix+strings.ReplaceAll(text, "\n", "\n"+prefix))
}

// table writes a header, whose column names are separated by spaces, and count rows.
func (s *screen) table(header string, count int, row func(i int) []string) {
	const longest = 80
	w := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	for i := range count {
		cells := row(i)
		for j, cell := range cells {
			if s.narrow && j == len(cells)-1 {
				cells[j] = display.Excerpt(cell, longest)
			} else {
				cells[j] = display.Line(cell)
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // s.out has the error.
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// plural writes a count with its noun.
func plural[N int | int64](count N, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}

// progress shows how far work has come. It drops the bar's errors, since one that cannot be drawn is no reason to fail.
type progress struct{ bar *progressbar.ProgressBar }

// progress starts a bar that shows only on a terminal, and spins if total is -1. Clear it before printing.
func (p *plugin) progress(title string, total int64, more ...progressbar.Option) progress {
	return progress{progressbar.NewOptions64(total, append(more,
		progressbar.OptionSetWriter(p.ErrOut),
		progressbar.OptionSetVisibility(printers.IsTerminal(p.ErrOut)),
		progressbar.OptionSetDescription(title),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetWidth(25),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)...)}
}

func (p progress) add(count int) { _ = p.bar.Add(count) }
func (p progress) clear()        { _ = p.bar.Finish() }

// Write counts bytes.
func (p progress) Write(data []byte) (int, error) {
	p.add(len(data))
	return len(data), nil
}
