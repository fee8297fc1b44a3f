package main

import (
	"context"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func (b *bench) read(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	if _, err := large.Snapshot(ctx); err != nil { // fills the cache
		return err
	}
	warm := func(ctx context.Context) error {
		_, err := large.Read(ctx, large.anyID())
		return err
	}
	cold := func(ctx context.Context) error {
		c, hangUp, err := separateClient(b.plane.Config())
		if err != nil {
			return err
		}
		defer hangUp()
		m, err := mnemo.OpenMemories[facts](ctx, c, large.Ref())
		if err == nil {
			_, err = m.Read(ctx, large.anyID())
		}
		return err
	}
	times, err := b.interleave(ctx, warm, cold, b.bareGet)
	if err == nil {
		measure := fmt.Sprintf("Read one item of %s, warm, against a bare GET", commas(b.items))
		printTimes(measure, times[0], times[2], atMost(2))
		printTimes("The same from a new client, on a new connection", times[1], times[2], atMost(15))
	}
	return err
}

func (b *bench) capture(ctx context.Context) error {
	const last = 50
	long, short, err := b.transcripts(ctx)
	if err != nil {
		return err
	}
	tail := func(t *mnemo.Transcript) call {
		spec := v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{{
			Name: "chat", Transcript: &v1alpha1.SourceReference{Name: t.Ref().Name},
			Select: &v1alpha1.Select{Last: new(int32(last))},
		}}}
		return func(ctx context.Context) error {
			captured, err := b.client.Capture(ctx, namespace, spec)
			if err == nil && len(captured.Entries) != last {
				return fmt.Errorf("a capture of the last %d has %d entries", last, len(captured.Entries))
			}
			return err
		}
	}
	times, err := b.interleave(ctx, tail(long), tail(short))
	if err == nil {
		measure := fmt.Sprintf("Capture of the last 50 of %s messages, against 50 of 100", commas(b.items))
		printTimes(measure, times[0], times[1], atMost(2))
	}
	return err
}
