package plugin

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newRestore(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore KIND/NAME FILE",
		Short: "Create an entity from an export",
		Long: `Create an entity from an export, or from standard input for -, with its id, sequence, receipts,
labels, annotations and settings. It is all or nothing, and never touches an entity that exists.`,
		Example:           `  kubectl mnemo restore memories/alice-copy alice.json`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeEntity,
	}
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind, name, err := parseEntity(args[0])
		if err != nil {
			return err
		}
		inventory, err := p.restore(cmd.Context(), kind, name, args[1])
		if err != nil {
			return err
		}
		return printInventory(out, name, "restored", inventory)
	}
	return cmd
}

func (p *plugin) restore(ctx context.Context, kind v1alpha1.EntityKind, name, path string) (client.Inventory, error) {
	c, ref, err := p.connect(name)
	if err != nil {
		return client.Inventory{}, err
	}
	in, size, err := p.open(ctx, path)
	if err != nil {
		return client.Inventory{}, err
	}
	defer in.Close()
	// The client restores whichever kind the export holds, so its start is read twice.
	var start bytes.Buffer
	export, err := backup.Open(io.TeeReader(in, &start))
	if err != nil {
		return client.Inventory{}, err
	}
	if held := export.Header().Kind; held != kind {
		return client.Inventory{}, fmt.Errorf("the export holds a %s, not a %s", held, kind)
	}
	bar, done := p.progress("restoring", size, progressbar.OptionShowBytes(true))
	defer done()
	return c.Restore(ctx, ref, io.TeeReader(io.MultiReader(&start, in), tally{bar}))
}
