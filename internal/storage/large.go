package storage

import (
	"context"

	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// A job that works on a large value holds several copies of it, and only finds out on the way that it has met one.
// So the manager gives each job a gate, which the job passes before its first large Page and keeps until it ends.

// largeTransfers is how many large Pages a Store reads or writes at a time, for all its jobs together.
const largeTransfers = 4

type gateKey struct{}

// WithGate returns a context in which a Store calls pass before it uses a large Page. Pass may wait, and may be called
// often and concurrently. Its error ends the job.
func WithGate(ctx context.Context, pass func(context.Context) error) context.Context {
	return context.WithValue(ctx, gateKey{}, pass)
}

// PassGate is for a job that has a large value from elsewhere than a Page.
func PassGate(ctx context.Context) error {
	if pass, gated := ctx.Value(gateKey{}).(func(context.Context) error); gated {
		return pass(ctx)
	}
	return nil
}

func passGate(ctx context.Context, page string) error {
	if !naming.IsLarge(page) {
		return nil
	}
	return PassGate(ctx)
}

// awaitRoom returns when a Page may be transferred. The caller must call done after that.
func (s *Store) awaitRoom(ctx context.Context, page string) (done func(), err error) {
	if !naming.IsLarge(page) {
		return func() {}, nil
	}
	if err := PassGate(ctx); err != nil {
		return nil, err
	}
	return func() { s.transfers.Release(1) }, s.transfers.Acquire(ctx, 1)
}
