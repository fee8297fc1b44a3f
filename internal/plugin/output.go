package plugin

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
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
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// output is a command's -o flag and its standard output.
type output struct {
	choice
	to io.Writer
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

func (o *output) structured() bool { return o.value == asJSON || o.value == asYAML }

// print writes v in the chosen format, or else what forPeople puts on a screen.
func (o *output) print(v any, forPeople func(*screen)) error {
	switch o.value {
	case "", asText:
		s := &screen{out: bufio.NewWriter(o.to), narrow: printers.IsTerminal(o.to)}
		forPeople(s)
		return s.out.Flush()
	case asYAML:
		return o.write(display.YAML(v))
	default:
		return o.write(display.JSON(v, "  "))
	}
}

// stream is print for one of many values: a line of JSON, or a YAML document.
func (o *output) stream(v any, forPeople func(*screen)) error {
	switch o.value {
	case "", asText:
		return o.print(v, forPeople)
	case asYAML:
		text, err := display.YAML(v)
		return o.write("---\n"+text, err)
	default:
		return o.write(display.JSON(v, ""))
	}
}

func (o *output) write(text string, err error) error {
	if err == nil {
		_, err = io.WriteString(o.to, text)
	}
	return err
}

// screen is the only way in which commands write for people. Whatever goes through it is escaped.
type screen struct {
	// out keeps its first error for Flush.
	out *bufio.Writer
	// narrow cuts long text in tables.
	narrow bool
}

func (s *screen) line(format string, args ...any) {
	fmt.Fprintln(s.out, display.Line(fmt.Sprintf(format, args...)))
}

// block writes text with its lines, each after prefix.
func (s *screen) block(prefix, text string) {
	fmt.Fprintln(s.out, display.Indent(prefix, strings.TrimSuffix(text, "\n")))
}

// table writes a header, whose columns are apart by spaces, and rows.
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

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// plural writes a count with its noun.
func plural[N int | int64](count N, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}

// progress returns a bar that shows only on a terminal, and spins if total is -1. Call done before printing.
func (p *plugin) progress(title string, total int64, options ...progressbar.Option) (bar *progressbar.ProgressBar, done func()) {
	bar = progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(p.ErrOut),
		progressbar.OptionSetVisibility(printers.IsTerminal(p.ErrOut)),
		progressbar.OptionSetDescription(title),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetWidth(25),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)...)
	return bar, func() { _ = bar.Finish() } // A bar that cannot be drawn is no reason to fail.
}

// tally counts bytes on a bar, whose own errors must not end the work.
type tally struct{ bar *progressbar.ProgressBar }

func (t tally) Write(p []byte) (int, error) {
	_ = t.bar.Add(len(p))
	return len(p), nil
}
