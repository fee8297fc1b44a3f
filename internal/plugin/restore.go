package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
)

func newRestore(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore (KIND/NAME FILE | --all DIR)",
		Short: "Create an entity from an export, or all from a folder of them",
		Long: `Create an entity from an export, or from standard input for -, with its id, sequence, receipts,
labels, annotations and settings. It is all or nothing, and never touches an entity that exists.

With --all, do that for each export in a folder that export --all wrote, and create the ContentContracts
that are missing. It skips an entity that exists with the same id, so run it again after an interruption.`,
		Example: `  kubectl mnemo restore memories/alice-copy alice.json
  kubectl mnemo restore --all zoe-backup`,
		Args:              arguments(1, 2),
		ValidArgsFunction: p.completeEntity,
	}
	all, selector := allFlags(cmd, "Restore")
	p.creationFlags(cmd)
	out := p.output(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all {
			// What was restored is shown even if something else was not.
			restored, err := p.restoreAll(cmd.Context(), args[0], *selector)
			if err != nil && len(restored.Entities) == 0 {
				return err
			}
			return errors.Join(out.print(restored, func(s *screen) { p.showInventories(s, restored) }), err)
		}
		if err := arguments(2, 2)(cmd, args); err != nil {
			return err
		}
		restored, err := p.restore(cmd.Context(), args)
		if err != nil {
			return err
		}
		return out.print(restored, func(s *screen) { showInventory(s, restored) })
	}
	return cmd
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
