package plugin

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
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
	return withResult(p, cmd, showInventory, p.restore)
}

func (p *plugin) restore(ctx context.Context, args []string) (inventory, error) {
	kind, name, err := parseEntity(args[0])
	if err != nil {
		return inventory{}, err
	}
	ref, err := p.connect(name)
	if err != nil {
		return inventory{}, err
	}
	in, size, err := p.open(ctx, args[1])
	if err != nil {
		return inventory{}, err
	}
	defer in.Close()
	// The client restores whichever kind the export holds, so the kind is checked here.
	// What this check reads is kept in start, for the client to read again.
	var start bytes.Buffer
	export, err := backup.Open(io.TeeReader(in, &start))
	if err != nil {
		return inventory{}, err
	}
	if held := export.Header().Kind; held != kind {
		return inventory{}, fmt.Errorf("the export holds a %s, not a %s", held, kind)
	}
	bar := p.progress("restoring", size, progressbar.OptionShowBytes(true))
	defer bar.clear()
	restored, err := p.client.Restore(ctx, ref, io.TeeReader(io.MultiReader(&start, in), bar))
	return inventoryOf(name, "restored", restored), err
}
