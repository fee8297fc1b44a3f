package main

import (
	"context"
	"errors"
	"fmt"

	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func (b *bench) write(ctx context.Context) error {
	small, err := b.smallMemories(ctx)
	if err != nil {
		return err
	}
	applied, err := b.appliedMemories(ctx)
	if err != nil {
		return err
	}
	smallViaAPI, smallErr := b.throughDataAPI(ctx, small)
	appliedViaAPI, appliedErr := b.throughDataAPI(ctx, applied)
	if err := errors.Join(smallErr, appliedErr); err != nil {
		return err
	}
	// An update leaves the size as it is.
	times, err := b.interleave(ctx, b.barePatch, smallViaAPI.update, appliedViaAPI.update, small.update, applied.update)
	if err == nil {
		const withManifest = "The same once a manifest has been applied to the entity"
		printTimes("One write through the data API, 100 items, against bare", times[1], times[0], atMost(4))
		printTimes(withManifest, times[2], times[0], anyRatio)
		printTimes("One write by PATCH, 100 items, against bare", times[3], times[0], atMost(4.5))
		printTimes(withManifest, times[4], times[0], anyRatio)
	}
	return err
}

// throughDataAPI returns another handle on a collection.
func (b *bench) throughDataAPI(ctx context.Context, c *collection) (*collection, error) {
	m, err := mnemo.OpenMemories[facts](ctx, b.viaAPI, c.Ref())
	return &collection{m, c.ids, c.text}, err
}

// writeKinds names the calls that singleWrites returns.
var writeKinds = []string{"Create", "Scattered update", "Fixed write"}

func (c *collection) singleWrites() []call { return []call{c.create, c.update, c.fixed} }

func (b *bench) scale(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	for i, kind := range writeKinds {
		small, err := b.smallMemories(ctx)
		if err != nil {
			return err
		}
		times, err := b.interleave(ctx, large.singleWrites()[i], small.singleWrites()[i])
		if err != nil {
			return err
		}
		measure := fmt.Sprintf("%s at %s items and receipts, against 100", kind, commas(b.items))
		printTimes(measure, times[0], times[1], atMost(1.3))
	}
	long, short, err := b.transcripts(ctx)
	if err != nil {
		return err
	}
	times, err := b.interleave(ctx, b.appendTo(long), b.appendTo(short))
	if err == nil {
		printTimes(fmt.Sprintf("Append at %s messages, against 100", commas(b.items)), times[0], times[1], atMost(1.3))
	}
	return err
}

func (b *bench) transcripts(ctx context.Context) (long, short *mnemo.Transcript, err error) {
	if long, err = b.longTranscript(ctx); err == nil {
		short, err = b.restoreTranscript(ctx, smallItems)
	}
	return long, short, err
}

func (b *bench) restart(ctx context.Context) error {
	large, err := b.largeMemories(ctx)
	if err != nil {
		return err
	}
	times := make(samples, b.rounds)
	for i := range times {
		if err := b.restartManager(ctx); err != nil {
			return err
		}
		if times[i], err = timed(ctx, large.fixed); err != nil {
			return err
		}
	}
	measure := fmt.Sprintf("First fixed write after a restart, %s receipts", commas(b.items))
	printLine(measure, times.String(), "", times.median(), target{unit: "s", most: 1})
	return nil
}
