package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
)

// A call is one timed operation.
type call func(context.Context) error

func timed(ctx context.Context, c call) (time.Duration, error) {
	began := time.Now()
	err := c(ctx)
	return time.Since(began), err
}

// repeat makes calls back to back.
func repeat(ctx context.Context, times int, c call) (samples, error) {
	taken := make(samples, times)
	for i := range taken {
		var err error
		if taken[i], err = timed(ctx, c); err != nil {
			return nil, err
		}
	}
	return taken, nil
}

// together makes calls, width at a time.
func together(ctx context.Context, width, times int, c call) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for range times {
		group.Go(func() error { return c(ctx) })
	}
	return group.Wait()
}

// retry makes a call at intervals until it succeeds, for at most a minute.
func retry(ctx context.Context, every time.Duration, c call) (last error) {
	timeout := wait.PollUntilContextTimeout(ctx, every, time.Minute, true, func(ctx context.Context) (bool, error) {
		last = c(ctx)
		return last == nil, nil
	})
	return errors.Join(timeout, last)
}

// interleave lets the calls take turns, so that drift reaches all alike, and returns the samples of each.
// A turn is a block of calls followed by a wait for quiet: alternating single calls would charge
// a commit's Record and fold to the baseline.
func (b *bench) interleave(ctx context.Context, calls ...call) ([]samples, error) {
	return b.interleaveBlocks(ctx, b.block, calls...)
}

func (b *bench) interleaveBlocks(ctx context.Context, block int, calls ...call) ([]samples, error) {
	const warmUp = 2
	all := make([]samples, len(calls))
	for round := range b.rounds {
		for turn := range calls {
			i := (round + turn) % len(calls)
			if _, err := b.settle(ctx); err != nil {
				return nil, err
			}
			taken, err := repeat(ctx, warmUp+block, calls[i])
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], taken[warmUp:]...)
		}
	}
	return all, nil
}

// alternate is interleave for reads. They leave no work behind, so they can take turns call by call.
func (b *bench) alternate(ctx context.Context, calls ...call) ([]samples, error) {
	if _, err := b.settle(ctx); err != nil {
		return nil, err
	}
	all := make([]samples, len(calls))
	for range b.rounds * b.block {
		for i, c := range calls {
			took, err := timed(ctx, c)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], took)
		}
	}
	return all, nil
}
