package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func (b *bench) plugin(ctx context.Context, args ...string) *exec.Cmd {
	args = append([]string{"--kubeconfig", b.kubeconfig()}, args...)
	return exec.CommandContext(ctx, filepath.Join(b.bin, "kubectl-mnemo"), args...)
}

func (b *bench) bulkImport(ctx context.Context) error { return b.importItems(ctx, atLeast(8)) }

func (b *bench) bulkRestore(ctx context.Context) error { return b.restoreItems(ctx, atLeast(30)) }

func (b *bench) importItems(ctx context.Context, t target) error {
	var lines []byte
	for range b.items {
		lines = fmt.Appendf(lines, `{"content":%q,"metadata":%s}`+"\n", b.text.content(), metadata)
	}
	ref := b.newRef("imported")
	spec := v1alpha1.MemoriesSpec{ContentContract: &v1alpha1.ContractReference{Key: "facts", Version: 1}}
	if _, err := mnemo.EnsureMemories[facts](ctx, b.client, ref, spec); err != nil {
		return err
	}
	return b.bulk(ctx, "import", ref, lines, t)
}

func (b *bench) restoreItems(ctx context.Context, t target) error {
	export, _, err := b.text.memoriesExport(b.items, false)
	if err != nil {
		return err
	}
	return b.bulk(ctx, "restore", b.newRef("restored"), export.Bytes(), t)
}

// bulk times one command of the plugin from start to exit, between two turns of the baseline.
func (b *bench) bulk(ctx context.Context, verb string, ref mnemo.Ref, input []byte, t target) error {
	file := filepath.Join(b.dir, ref.Name+".json")
	if err := os.WriteFile(file, input, 0o600); err != nil {
		return err
	}
	bare, err := b.moreBare(ctx, nil)
	if err != nil {
		return err
	}
	took, err := timed(ctx, func(ctx context.Context) error {
		command := b.plugin(ctx, verb, "memories/"+ref.Name, file, "--storage", string(b.storage))
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("kubectl mnemo %s: %w: %s", verb, err, bytes.TrimSpace(output))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if bare, err = b.moreBare(ctx, bare); err != nil {
		return err
	}
	if err := b.checkCount(ctx, ref, b.items); err != nil {
		return err
	}
	rate := float64(b.items) / took.Seconds()
	measure := fmt.Sprintf("`kubectl mnemo %s` of %s items into the %s", verb, commas(b.items), b.storage)
	printLine(measure+": items a second against bare's writes",
		fmt.Sprintf("%s, %.1f s", perSecond(rate), took.Seconds()), perSecond(bare.rate()), rate/bare.rate(), t)
	return nil
}

func (b *bench) checkCount(ctx context.Context, ref mnemo.Ref, want int) error {
	head, err := b.store.Head(ctx, storage.Ref{Kind: v1alpha1.KindMemories, Namespace: ref.Namespace, Name: ref.Name})
	if err == nil && head.GetState().Count != int64(want) {
		return fmt.Errorf("%s has %d items and should have %d", ref.Name, head.GetState().Count, want)
	}
	return err
}
