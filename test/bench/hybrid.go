package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// hybrid has the manager use a mock as its embedder, which takes next to no time. Every text passes the least
// similarity, which is the most work that a search can have.
func (b *bench) hybrid(ctx context.Context) error {
	mock, plain := embedmock.Start(), b.manager.args
	defer mock.Close()
	b.manager.args = slices.Concat(plain, []string{
		"--embedder-url", mock.URL, "--embedder-model", "mock", "--embedder-min-similarity", "-1",
	})
	if err := b.restartManager(ctx); err != nil {
		return err
	}
	items, err := b.restoreMemories(ctx, b.newRef("hybrid"), b.items, false)
	if err != nil {
		return err
	}
	messages, err := b.restoreTranscript(ctx, b.items)
	if err != nil {
		return err
	}
	refs := []storage.Ref{
		{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: items.Ref().Name},
		{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: messages.Ref().Name},
	}
	for _, ref := range refs {
		if err := b.measureHybrid(ctx, ref); err != nil {
			return err
		}
	}
	if err := b.measureHybridMemory(ctx, refs); err != nil {
		return err
	}
	for _, ref := range refs {
		request := b.api.Delete().Namespace(namespace).Resource(ref.Kind.Resource()).Name(ref.Name)
		if err := request.Do(ctx).Error(); err != nil {
			return err
		}
	}
	b.manager.args = plain
	return b.restartManager(ctx)
}

func (b *bench) hybridSearch(ref storage.Ref) call {
	return func(ctx context.Context) error {
		entity := mnemo.Ref{Namespace: ref.Namespace, Name: ref.Name}
		found, err := b.viaAPI.Search(ctx, ref.Kind, entity, mnemo.Query{Text: b.text.query()})
		if err == nil && (len(found.WordsOnly) > 0 || len(found.Entries) == 0) {
			return fmt.Errorf("%d hits, with the notes %v", len(found.Entries), found.WordsOnly)
		}
		return err
	}
}

func (b *bench) measureHybrid(ctx context.Context, ref storage.Ref) error {
	embedding, err := repeat(ctx, 1, func(ctx context.Context) error { return b.optIn(ctx, ref) })
	if err != nil {
		return err
	}
	first, err := repeat(ctx, 1, b.hybridSearch(ref))
	if err != nil {
		return err
	}
	times, err := b.interleave(ctx, b.hybridSearch(ref))
	if err != nil {
		return err
	}
	measure := fmt.Sprintf("Hybrid search of a %s of %s through the data API, warm", ref.Kind, commas(b.items))
	printLine(measure, times[0].String(), "", 1000*times[0].median(), target{unit: "ms", most: 25})
	printLine("The first such search, which builds the index", first.String(), "", first.median(), target{unit: "s"})
	printLine("Embedding all of it", "", "", embedding.median(), target{unit: "s"})
	return nil
}

// optIn returns once every text has its vector.
func (b *bench) optIn(ctx context.Context, ref storage.Ref) error {
	patch := b.api.Patch(types.MergePatchType).Namespace(namespace).Resource(ref.Kind.Resource()).Name(ref.Name)
	if err := patch.Body([]byte(`{"spec":{"search":{"semantic":true}}}`)).Do(ctx).Error(); err != nil {
		return err
	}
	isEmbedded := func(ctx context.Context) (bool, error) {
		head, err := b.store.Head(ctx, ref)
		return err == nil && head.GetState().Vectors != nil && !journal.AwaitsVectors(head.GetState()), err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Hour, false, isEmbedded)
}

// measureHybridMemory searches the entities in turn. At full size the cache has room for the index of only one.
func (b *bench) measureHybridMemory(ctx context.Context, refs []storage.Ref) error {
	const measure = "Manager's peak memory when those two push each other's index out"
	if runtime.GOOS != "linux" {
		printUnmeasured(measure, "it is read from Linux's /proc")
		return nil
	}
	for _, ref := range slices.Repeat(refs, 2) {
		if err := b.hybridSearch(ref)(ctx); err != nil {
			return err
		}
	}
	peak, err := b.manager.peakMiB()
	if err != nil {
		return err
	}
	printLine(measure, "", "", peak, target{unit: "MiB"})
	b.manager.args = append(b.manager.args, "--cache-bytes", fmt.Sprint(160*b.items))
	if err := b.restartManager(ctx); err != nil {
		return err
	}
	times, err := repeat(ctx, 2, b.hybridSearch(refs[0]))
	if err == nil {
		peak, err = b.manager.peakMiB()
	}
	if err == nil {
		const measure = "The same with a quarter of the cache, which holds neither"
		printLine(measure, times.String(), "", peak, target{unit: "MiB"})
	}
	return err
}
