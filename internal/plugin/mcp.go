package plugin

import (
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/mcp"
)

func newMCP(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp --memories NAME",
		Short: "Serve memories to an agent, over MCP on standard input and output",
		Long: `Serve one collection, and optionally one transcript, to an MCP client. The server acts with your
Kubernetes credentials. Unless it is read-only, it first creates the entities that are missing.`,
		Example: `  kubectl mnemo mcp --memories alice --transcript support
  kubectl mnemo mcp --memories handbook --read-only`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	options := mcp.Options{Version: p.version}
	cmd.Flags().StringVar(&options.Memories, "memories", "", "The `NAME` of the Memories to serve")
	cmd.Flags().StringVar(&options.Transcript, "transcript", "", "The `NAME` of a Transcript to serve too")
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "Offer no tool that writes")
	cmd.Flags().BoolVar(&options.Redact, "allow-redact", false, "Also offer tools that redact and retract messages")
	cmd.MarkFlagsMutuallyExclusive("read-only", "allow-redact")
	p.creationFlags(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("memories", p.completeName("memories")))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("transcript", p.completeName("transcripts")))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if options.Memories == "" {
			return usageError(cmd, "--memories is required")
		}
		if options.Redact && options.Transcript == "" {
			return usageError(cmd, "--allow-redact needs --transcript")
		}
		ref, err := p.connect(options.Memories)
		if err != nil {
			return err
		}
		options.Namespace, options.Opened = ref.Namespace, p.warnIfUnlabelled
		err = mcp.Serve(cmd.Context(), p.client, options, p.stdin(cmd.Context()), p.Out)
		return untilInterrupted(cmd.Context(), err)
	}
	return cmd
}
