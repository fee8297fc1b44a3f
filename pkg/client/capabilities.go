package client

import (
	"context"
	"iter"
)

// MemoriesReader is the part of [Memories] for code that should only read.
type MemoriesReader[M any] interface {
	Read(ctx context.Context, id string) (Item[M], error)
	ReadKey(ctx context.Context, key string) (Item[M], error)
	Values(ctx context.Context) iter.Seq2[Value[M], error]
	Snapshot(ctx context.Context) (Snapshot[M], error)
}

// MemoriesApplier is the part of [Memories] for code that should write, and see no content but its own.
type MemoriesApplier[M any] interface {
	Apply(ctx context.Context, changes []Change[M], options ...WriteOption) (Applied[M], error)
	ApplyFixed(ctx context.Context, op Operation, changes []Change[M], options ...WriteOption) (Receipt, error)
	Confirm(ctx context.Context, op Operation, changes []Change[M], options ...WriteOption) (Receipt, bool, error)
	Receipt(ctx context.Context, op Operation) (receipt Receipt, found bool, err error)
	Reload(ctx context.Context) (Basis, error)
}

// TranscriptReader is the part of [Transcript] for code that should only read.
// For less than all messages, pass a [Range].
type TranscriptReader interface {
	Get(ctx context.Context, index int64) (StoredMessage, error)
	Last(ctx context.Context, role Role) (StoredMessage, error)
	Snapshot(ctx context.Context) (*Range, error)
	Range(ctx context.Context, ref RangeRef) (*Range, error)
	ActiveSegment(ctx context.Context) (*Range, error)
	Segments(ctx context.Context) ([]RangeRef, error)
}

// TranscriptAppender is the part of [Transcript] for code that should append, and see no messages but its own.
type TranscriptAppender interface {
	Append(ctx context.Context, messages []Message, options ...WriteOption) (Appended, error)
	AppendFixed(ctx context.Context, op Operation, messages []Message, options ...WriteOption) (Receipt, error)
	Confirm(ctx context.Context, op Operation, messages []Message, options ...WriteOption) (Receipt, bool, error)
	Receipt(ctx context.Context, op Operation) (receipt Receipt, found bool, err error)
	Reload(ctx context.Context) (Basis, error)
}

// ViewReader is the part of [View] for code that should only read.
type ViewReader interface {
	Index(ctx context.Context) (Index, error)
	List(ctx context.Context, basis ViewBasis, source string) ([]IndexEntry, error)
	Capture(ctx context.Context) (Capture, error)
	CaptureAt(ctx context.Context, basis ViewBasis) (Capture, error)
}

// ViewApplier is the part of [View] for code that should choose members, and see no values.
type ViewApplier interface {
	Index(ctx context.Context) (Index, error)
	List(ctx context.Context, basis ViewBasis, source string) ([]IndexEntry, error)
	Include(ctx context.Context, members ...Member) error
	Exclude(ctx context.Context, members ...Member) error
	Apply(ctx context.Context, basis ViewBasis, members []Member) error
}

var (
	_ ViewReader           = (*View)(nil)
	_ ViewApplier          = (*View)(nil)
	_ MemoriesReader[any]  = (*Memories[any])(nil)
	_ MemoriesApplier[any] = (*Memories[any])(nil)
	_ TranscriptReader     = (*Transcript)(nil)
	_ TranscriptAppender   = (*Transcript)(nil)
)
