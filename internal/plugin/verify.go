package plugin

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newVerify(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify KIND/NAME",
		Short: "Check an entity's Pages, contract and receipts",
		Long: "Read every Page of an entity, and check digests, ids, counts, receipts " +
			"and each value against the contract.",
		Example:           `  kubectl mnemo verify memories/alice`,
		Args:              arguments(1, 1),
		ValidArgsFunction: p.completeEntity,
	}
	return withResult(p, cmd, showInventory, func(ctx context.Context, args []string) (inventory, error) {
		e, err := p.entity(ctx, args[0])
		if err != nil {
			return inventory{}, err
		}
		defer p.progress("verifying", -1).clear()
		found, err := e.Verify(ctx)
		return inventoryOf(e.Ref().Name, "verified", found), err
	})
}

// inventory is the result of verify, export and restore.
type inventory struct {
	Kind     v1alpha1.EntityKind `json:"kind"`
	Name     string              `json:"name"`
	Basis    shape.Basis         `json:"basis"`
	Count    int64               `json:"count"`
	Receipts int64               `json:"receipts"`
	// done says what became of the entity, such as "verified".
	done string
}

func inventoryOf(name, done string, in client.Inventory) inventory {
	return inventory{in.Kind, name, display.BasisOf(in.Basis), in.Count, in.Receipts, done}
}

func showInventory(s *screen, in inventory) {
	content := plural(in.Count, "memory", "memories")
	if in.Kind == v1alpha1.KindTranscript {
		content = plural(in.Count, "message", "messages")
	}
	kind, receipts := strings.ToLower(string(in.Kind)), plural(in.Receipts, "receipt", "receipts")
	s.line("%s/%s %s: %s and %s at sequence %d", kind, in.Name, in.done, content, receipts, in.Basis.Sequence)
}
