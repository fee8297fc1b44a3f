package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func newExport(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export (KIND/NAME [FILE] | --all DIR)",
		Short: "Back up an entity, or those of a namespace",
		Long: `Write an entity's content, receipts, labels, annotations and settings, as of one moment, to standard
output or to FILE. FILE appears whole or not at all, and a new one is readable only by its owner.

With --all, write each entity of the namespace, and the ContentContracts that they use, into DIR.
DIR must be new or empty. Each entity is as of its own moment.`,
		Example: `  kubectl mnemo export memories/alice alice.json
  kubectl mnemo export --all zoe-backup -l user=zoe`,
		Args:              arguments(1, 2),
		ValidArgsFunction: p.completeEntity,
	}
	all, selector := allFlags(cmd, "Export")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*all {
			return p.exportOne(cmd.Context(), args)
		}
		exported, err := p.exportAll(cmd.Context(), args[0], *selector)
		if err != nil {
			return fmt.Errorf("exporting to %s: %w", args[0], err)
		}
		return show(p.Out, func(s *screen) { p.showInventories(s, exported) })
	}
	return cmd
}

func (p *plugin) exportOne(ctx context.Context, args []string) error {
	e, err := p.entity(ctx, args[0])
	if err != nil {
		return err
	}
	if len(args) == 1 || args[1] == "-" {
		_, err := p.export(ctx, e, p.Out)
		return err
	}
	exported, err := p.exportFile(ctx, e, args[1])
	if err != nil {
		return fmt.Errorf("exporting to %s: %w", args[1], err)
	}
	return show(p.Out, func(s *screen) { showInventory(s, inventoryOf(e.Ref().Name, "exported", exported)) })
}

func (p *plugin) exportFile(ctx context.Context, e edit.Entity, path string) (client.Inventory, error) {
	// The rename at the end would replace a device or a link rather than write through it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return client.Inventory{}, errNotRegular
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return client.Inventory{}, err
	}
	defer file.Cleanup() //nolint:errcheck // It acts only after another error, which is the one to report.
	exported, err := p.export(ctx, e, file)
	if err != nil {
		return exported, err
	}
	return exported, file.CloseAtomicallyReplace()
}

var errNotRegular = errors.New("it is not a regular file; name one, or leave FILE out and redirect the output")

func (p *plugin) export(ctx context.Context, e edit.Entity, to io.Writer) (client.Inventory, error) {
	if !printers.IsTerminal(to) {
		bar := p.progress("exporting", -1, progressbar.OptionShowBytes(true))
		defer bar.clear()
		to = io.MultiWriter(to, bar)
	}
	return exportEscaped(ctx, e, to)
}

func exportEscaped(ctx context.Context, e edit.Entity, to io.Writer) (client.Inventory, error) {
	escaped := &jsonEscaper{to: to}
	exported, err := e.Export(ctx, escaped)
	if err != nil {
		return exported, err
	}
	return exported, escaped.flush(len(escaped.pending))
}

// jsonEscaper passes on JSON text with the same meaning, but safe for a terminal. It works on whole
// lines, since a write may end within a character.
type jsonEscaper struct {
	to      io.Writer
	pending []byte
}

func (j *jsonEscaper) Write(p []byte) (int, error) {
	j.pending = append(j.pending, p...)
	return len(p), j.flush(bytes.LastIndexByte(j.pending, '\n') + 1)
}

func (j *jsonEscaper) flush(length int) error {
	_, err := io.WriteString(j.to, display.Text(string(j.pending[:length])))
	j.pending = append(j.pending[:0], j.pending[length:]...)
	return err
}
