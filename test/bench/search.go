package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func (b *bench) search(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	searches, hits := 0, 0
	with := func(c *mnemo.Client) call {
		return func(ctx context.Context) error {
			found, err := c.Search(ctx, v1alpha1.KindMemories, large.Ref(), mnemo.Query{Text: b.text.query()})
			searches, hits = searches+1, hits+len(found.Entries)
			return err
		}
	}
	inline := func(ctx context.Context) error { return b.searchInline(ctx, large.Ref().Name) }
	plugin := func(ctx context.Context) error {
		return b.plugin(ctx, "search", "memories/"+large.Ref().Name, b.text.query()).Run()
	}
	first, err := repeat(ctx, 1, with(b.client))
	if err != nil {
		return err
	}
	times, err := b.interleave(ctx, b.bareGet, with(b.client), with(b.viaAPI), inline)
	if err != nil {
		return err
	}
	runs, err := repeat(ctx, b.block, plugin)
	if err != nil {
		return err
	}
	if hits < searches {
		return fmt.Errorf("%d searches had only %d hits", searches, hits)
	}
	measure := fmt.Sprintf("Search of %s items for three words, warm, against a bare GET", commas(b.items))
	printTimes(measure, times[1], times[0], atMost(10))
	printTimes("The same in the manager, through the data API", times[2], times[0], atMost(5))
	printTimes("The same in the manager, as an Inline View", times[3], times[0], anyRatio)
	printLine("The same by the plugin, from start to exit",
		runs.String(), "", runs.median(), target{unit: "s", most: 0.3})
	printLine("The first search, which builds the index", first.String(), "", first.median(), target{unit: "s"})
	return nil
}

func (b *bench) searchInline(ctx context.Context, name string) error {
	view := &v1alpha1.View{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "search"},
		Spec: v1alpha1.ViewSpec{Mode: v1alpha1.ViewInline, Sources: []v1alpha1.ViewSource{{
			Name: "facts", Memories: &v1alpha1.SourceReference{Name: name},
			Select: &v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: b.text.query()}},
		}}},
	}
	err := b.objects.Create(ctx, view, client.DryRunAll)
	if err == nil && view.Capture == nil {
		return fmt.Errorf("the Inline View of %q has no capture", name)
	}
	return err
}

func (b *bench) searchAcross(ctx context.Context) error {
	const messages = 50
	labelled := b.client.WithLabels(map[string]string{"user": "bench"})
	err := together(ctx, 8, b.entities, func(ctx context.Context) error {
		export, err := b.text.transcriptExport(messages, itemBytes, v1alpha1.Settings{})
		if err == nil {
			_, err = labelled.Restore(ctx, b.newRef("chat"), export)
		}
		return err
	})
	if err != nil {
		return err
	}
	searches, hits := 0, 0
	search := func(ctx context.Context) error {
		query := mnemo.Query{Text: b.text.query()}
		found, err := b.viaAPI.SearchAll(ctx, v1alpha1.KindTranscript, namespace, "user=bench", query)
		searches, hits = searches+1, hits+len(found.Entries)
		return err
	}
	first, err := repeat(ctx, 1, search)
	if err != nil {
		return err
	}
	times, err := b.interleave(ctx, search)
	if err != nil {
		return err
	}
	if hits < searches {
		return fmt.Errorf("%d searches had only %d hits", searches, hits)
	}
	measure := fmt.Sprintf("Search across %s Transcripts of %d messages, warm", commas(b.entities), messages)
	printLine(measure, times[0].String(), "", 1000*times[0].median(), target{unit: "ms", most: 100})
	printLine("The first such search, which builds the indexes", first.String(), "", first.median(), target{unit: "s"})
	return nil
}
