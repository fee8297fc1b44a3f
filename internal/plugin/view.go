package plugin

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newView(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "view NAME",
		Short: "Capture a View, or change its members",
		Long: `Capture a View from its sources as they are now, whatever its mode, and count its tokens.
In a provider's format it is converted and repaired, and each repair is listed on standard error.`,
		Example: `  kubectl mnemo view next-turn

  # The system and messages fields of a request to Anthropic
  kubectl mnemo view next-turn -o anthropic --request`,
		Args:              arguments(1, 1),
		ValidArgsFunction: p.completeName("views"),
	}
	out := p.promptOutput(cmd)
	published := cmd.Flags().Bool("published", false,
		"Show the capture in the View's status, which needs no access to its sources")
	var options client.PromptOptions
	cmd.Flags().BoolVar(&options.KeepThinking, "keep-thinking", false,
		"For anthropic, keep signed thinking even where what comes before it may have changed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v, err := p.view(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		read := v.Capture
		if *published {
			read = v.Published
		}
		capture, err := read(cmd.Context())
		if err != nil {
			return err
		}
		p.noteWordsOnly(capture.WordsOnly)
		if out.forProvider() {
			return p.printRequest(out, capture, options)
		}
		return printCapture(cmd.Context(), out, capture)
	}
	cmd.AddCommand(
		newMembership(p, "include", "Add members to a View", (*client.View).Include),
		newMembership(p, "exclude", "Take entries out of a View, and delete nothing", (*client.View).Exclude),
	)
	return cmd
}

func (p *plugin) view(ctx context.Context, argument string) (*client.View, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(argument, "view/"), "view."+v1alpha1.GroupVersion.Group+"/")
	ref, err := p.connect(name)
	if err != nil {
		return nil, err
	}
	return client.OpenView(ctx, p.client, ref)
}

func printCapture(ctx context.Context, out *output, capture client.Capture) error {
	erased := 0
	for i, e := range capture.Entries {
		// JSON and YAML mark an erased entry with a field. The other formats need a placeholder as its content.
		if e.Erased && !out.structured() {
			capture.Entries[i].Content = render.Erased
			erased++
		}
	}
	if out.value == asText {
		return show(out.to, func(s *screen) { s.block("", capture.Text()) })
	}
	shown, err := display.CaptureOf(capture, ctx.Err)
	if err != nil {
		return err
	}
	return out.print(shown, func(s *screen) {
		s.table("SOURCE KEY CONTENT", len(shown.Entries), func(i int) []string {
			e := shown.Entries[i]
			return []string{e.Source, e.Key, withRole(e)}
		})
		s.line("")
		summary := plural(len(shown.Entries), "entry", "entries")
		if erased > 0 {
			summary += fmt.Sprintf(", %d erased", erased)
		}
		summary += ", " + plural(shown.Tokens, "token", "tokens")
		if shown.Dropped > 0 {
			summary += fmt.Sprintf("; the budget dropped %d more", shown.Dropped)
		}
		s.line("%s", summary)
	})
}

// printRequest prints a capture for a provider, and its repairs on standard error.
func (p *plugin) printRequest(out *output, capture client.Capture, options client.PromptOptions) error {
	options.SystemInPlace = !out.request
	prompt, err := capture.PromptWith(out.format(), options)
	if err != nil {
		return err
	}
	if capture.Dropped > 0 {
		p.note("Note: the budget dropped %s", plural(capture.Dropped, "entry", "entries"))
	}
	for _, r := range prompt.Repairs {
		p.note("Repair of %s/%s: %s %s", r.Source, r.Key, repairVerbs[r.Action], r.Detail)
	}
	return out.printPrompt(prompt)
}

var repairVerbs = map[string]string{"Added": "added", "Moved": "moved", "LeftOut": "left out", "Changed": "changed"}

// memberChange is a View's Include or Exclude.
type memberChange func(*client.View, context.Context, ...client.Member) error

func newMembership(p *plugin, verb, short string, change memberChange) *cobra.Command {
	var optional bool
	cmd := &cobra.Command{
		Use:   verb + " NAME SOURCE/KEY...",
		Short: short,
		Long: short + ".\nSOURCE is a name in spec.sources, " +
			"and KEY a memory's key or id, a message's index or a ConfigMap's key.",
		Example:           "  kubectl mnemo view " + verb + " next-turn facts/drink chat/0",
		Args:              arguments(2, math.MaxInt),
		ValidArgsFunction: p.completeName("views"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var members []client.Member
			for _, argument := range args[1:] {
				source, key, both := strings.Cut(argument, "/")
				if !both {
					return usageError(cmd, "%q is not SOURCE/KEY", argument)
				}
				members = append(members, client.Member{Source: source, Key: key, Optional: optional})
			}
			v, err := p.view(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if err := change(v, cmd.Context(), members...); err != nil {
				return err
			}
			return show(p.Out, func(s *screen) { s.line("%s %sd", plural(len(members), "entry", "entries"), verb) })
		},
	}
	if verb == "include" {
		cmd.Flags().BoolVar(&optional, "optional", false, "Leave each entry out while its source does not have it")
	}
	return cmd
}
