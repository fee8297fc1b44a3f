package plugin

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newVerify(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "verify KIND/NAME",
		Short:             "Check an entity's Pages, contract and receipts",
		Long:              "Read every Page of an entity, and check digests, ids, counts, receipts and each value against the contract.",
		Example:           `  kubectl mnemo verify memories/alice`,
		Args:              arguments(1, 1),
		ValidArgsFunction: p.completeEntity,
	}
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := p.entity(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		_, done := p.progress("verifying", -1)
		inventory, err := e.Verify(cmd.Context())
		if done(); err != nil {
			return err
		}
		return printInventory(out, e.Ref().Name, "verified", inventory)
	}
	return cmd
}

type inventoried struct {
	Kind     v1alpha1.EntityKind `json:"kind"`
	Name     string              `json:"name"`
	Basis    display.Basis       `json:"basis"`
	Count    int64               `json:"count"`
	Receipts int64               `json:"receipts"`
}

func printInventory(out *output, name, done string, in client.Inventory) error {
	return out.print(inventoried{in.Kind, name, display.BasisOf(in.Basis), in.Count, in.Receipts}, func(s *screen) {
		content := plural(in.Count, "memory", "memories")
		if in.Kind == v1alpha1.KindTranscript {
			content = plural(in.Count, "message", "messages")
		}
		s.line("%s/%s %s: %s and %s at sequence %d",
			strings.ToLower(string(in.Kind)), name, done, content, plural(in.Receipts, "receipt", "receipts"), in.Basis.Sequence)
	})
}
