// Package plugin is the kubectl plugin: one file a verb, each a thin layer over the Go client.
package plugin

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
)

// completer is the name under which kubectl looks for a plugin's completions.
const completer = "kubectl_complete-mnemo"

// Main runs the plugin with the process's arguments and streams, and returns its exit code.
func Main(version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal lets a command clean up, and a second one ends the process.
	context.AfterFunc(ctx, stop)
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == completer {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	return run(ctx, &plugin{IOStreams: streams, version: version, ownsProcess: true}, args)
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, version string, args []string, streams genericiooptions.IOStreams) int {
	return run(ctx, &plugin{IOStreams: streams, version: version}, args)
}

func run(ctx context.Context, p *plugin, args []string) int {
	p.flags = genericclioptions.NewConfigFlags(true)
	root := newRoot(p)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(p.ErrOut, "error:", display.Error(err))
		return 1
	}
	return 0
}

func newRoot(p *plugin) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-mnemo",
		Short: "Read, write, search and import the memories and transcripts of AI agents",
		Long: `Read, write, search and import the memories and transcripts of AI agents.

KIND is memories or transcript.`,
		Example: `  kubectl mnemo add alice 'Likes tea.' --create
  kubectl mnemo search memories/alice tea
  kubectl mnemo import transcript/support chat.json`,
		Version:           p.version,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl mnemo"},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, "%w", err) })
	p.flags.AddFlags(root.PersistentFlags())
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Memories:", newGet(p), newAdd(p), newPut(p), newUpdate(p), newRevert(p), newDelete(p))
	group("Transcripts:", newAppend(p), newLog(p), newRedact(p), newRetract(p))
	group("For a model:", newSearch(p), newView(p), newMCP(p))
	group("Changes:", newHistory(p), newWatch(p))
	group("Whole entities:", newFork(p), newForget(p))
	group("Files:", newImport(p), newExport(p), newRestore(p), newVerify(p))
	return root
}

// usageError is fmt.Errorf for a mistake on the command line. It adds the command's usage.
func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%w\nusage: %s\nSee '%s --help'", fmt.Errorf(format, args...), cmd.UseLine(), cmd.CommandPath())
}

// arguments accepts from least to most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch got := len(args); {
		case got < least:
			return usageError(cmd, "needs %d or more arguments, but got %d", least, got)
		case got > most:
			return usageError(cmd, "takes at most %d arguments, but got %d; put text with spaces in quotes", most, got)
		}
		return nil
	}
}
