package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// forkingAnnotation is on a fork until it is complete, so that one whose maker was killed can be told.
const forkingAnnotation = "mnemo.dev/forking"

// Fork creates a collection of another name with the items, labels, annotations and settings that this one has now.
// It has a new id and no receipts, declares nothing, and its history starts with the copy. Items keep their keys,
// order, At and expiry. From then on the two share nothing, so an erasure in one does not reach the other.
//
// It is made of ordinary writes, and needs create and patch on the new name. If that is taken, the error is
// [ErrExists]. After any other error it deletes what it made, or says that it could not.
func (m *Memories[M]) Fork(ctx context.Context, name string) (*Memories[M], error) {
	source, err := m.prefetched(ctx)
	if err != nil {
		return nil, err
	}
	items, err := itemsInOrder(ctx, source)
	if err != nil {
		return nil, public(err)
	}
	fork, err := m.fork(ctx, source.Head, name, func(fork *entity) error { return copyItems(ctx, fork, items) })
	if err != nil {
		return nil, err
	}
	return &Memories[M]{fork}, nil
}

func copyItems(ctx context.Context, fork *entity, items []memories.Item) error {
	out := batcher[v1alpha1.Change]{fork: fork, request: func(changes []v1alpha1.Change) v1alpha1.Request {
		return v1alpha1.Request{Changes: changes}
	}}
	for _, item := range items {
		change := v1alpha1.Change{Action: Create, Key: item.Key, Value: new(item.Value.Encode())}
		change.At = value.Timestamp(item.Happened())
		if !item.ExpiresAt.IsZero() {
			left := min(item.ExpiresAt.Unix()-time.Now().Unix(), math.MaxInt32)
			if left <= 0 {
				continue
			}
			change.TTLSeconds = new(int32(left))
		}
		if err := out.add(ctx, change, item.Key); err != nil {
			return err
		}
	}
	return out.flush(ctx)
}

// Fork is [Memories.Fork] for a conversation. Messages keep their At, metadata and segments.
// Retracted ones leave no gap in the fork, so the messages after them have lower indexes there.
func (t *Transcript) Fork(ctx context.Context, name string) (*Transcript, error) {
	all, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return all.Fork(ctx, name)
}

// Fork is [Transcript.Fork] with just these messages, such as those before an answer that is to be tried again.
func (r *Range) Fork(ctx context.Context, name string) (*Transcript, error) {
	source := r.snapshot.Load()
	var starts []int64
	for start, err := range source.SegmentStarts(ctx) {
		if err != nil {
			return nil, public(err)
		}
		starts = append(starts, start)
	}
	fork, err := r.entity.fork(ctx, source.Head, name, func(fork *entity) error { return r.copyTo(ctx, fork, starts) })
	if err != nil {
		return nil, err
	}
	return &Transcript{fork}, nil
}

// copyTo appends the messages to a fork. Starts are the first indexes of the source's segments.
func (r *Range) copyTo(ctx context.Context, fork *entity, starts []int64) error {
	out := batcher[Message]{fork: fork, request: func(messages []Message) v1alpha1.Request {
		return v1alpha1.Request{Messages: messages}
	}}
	var segments []int64
	var next int64
	for m, err := range r.Messages(ctx) {
		if err != nil {
			return err
		}
		passed, _ := slices.BinarySearch(starts, m.Ref.Index+1)
		if starts = starts[passed:]; passed > 0 && next > 0 {
			segments = append(segments, next)
		}
		m.Message.At, next = value.Timestamp(m.At), next+1
		if err := out.add(ctx, transcript.Encode(m.Message), ""); err != nil {
			return err
		}
	}
	if err := out.flush(ctx); err != nil {
		return err
	}
	for _, at := range segments {
		if _, err := (&Transcript{fork}).StartSegment(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// fork creates an entity like source, and has fill write its content. The protection and a pending contract come last,
// since the first would keep a failed fork from being deleted, and the items may not pass the second.
func (e *entity) fork(
	ctx context.Context, source v1alpha1.Head, name string, fill func(*entity) error,
) (*entity, error) {
	c, kind, ref, header := e.client, e.ref.Kind, Ref{Namespace: e.ref.Namespace, Name: name}, backup.HeaderOf(source)
	final := map[string]any{}
	if header.Settings.DeletionProtection {
		final["deletionProtection"] = true
	}
	if header.PendingContract != nil {
		final["contentContract"] = contract.Reference(*header.PendingContract)
	}
	header.Settings.DeletionProtection, header.PendingContract = false, nil
	header.Settings.Storage = source.GetSettings().Storage
	if sizeOf(source).InBucket { // The default may be the cluster, which may not hold it.
		header.Settings.Storage = v1alpha1.StorageBucket
	}
	header.Annotations = labels.Merge(header.Annotations, labels.Set{forkingAnnotation: e.ref.Name})
	created, err := c.createFork(ctx, ref, header.NewHead(nil))
	if err != nil {
		return nil, err
	}
	ref.ID = created.GetState().ID
	fork, err := c.open(ctx, kind, ref)
	if err == nil {
		err = fill(fork)
	}
	made := objectOf(string(kind), created)
	if err == nil {
		metadata := map[string]any{"uid": made.UID, "annotations": map[string]any{forkingAnnotation: nil}}
		body := jsonBody(map[string]any{"metadata": metadata, "spec": final})
		err = writes.Explain(made.address(c.api.Patch(types.MergePatchType), ref.Namespace).Body(body).Do(ctx).Error())
	}
	if err == nil {
		return fork, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoPatience)
	defer cancel()
	if failure := c.remove(ctx, ref.Namespace, made); failure != nil {
		return nil, fmt.Errorf("%w; the unfinished %s %q remains, so delete it (that failed: %s)",
			public(err), kind, name, failure.Error())
	}
	return nil, public(err)
}

func (c *Client) createFork(ctx context.Context, ref Ref, fresh v1alpha1.Head) (v1alpha1.Head, error) {
	if err := ref.check(); err != nil {
		return nil, err
	}
	c.label(fresh)
	kind := fresh.EntityKind()
	request, err := c.store.Create(ref.ofKind(kind), fresh)
	if err != nil {
		return nil, err
	}
	created := storage.NewHead(kind)
	if err = request.MaxRetries(0).Do(ctx).Into(created); !apierrors.IsAlreadyExists(err) {
		return created, public(writes.Explain(err))
	}
	advice := "fork under another name"
	other, err := c.store.Head(ctx, ref.ofKind(kind))
	if err == nil && other.GetAnnotations()[forkingAnnotation] != "" {
		advice = "it is a fork that is not finished, so delete it unless that is still running"
	}
	return nil, fmt.Errorf("%s %q %w; %s", kind, ref.Name, ErrExists, advice)
}

// batcher gathers changes or messages into requests of a good size.
type batcher[T any] struct {
	fork    *entity
	request func([]T) v1alpha1.Request
	open    []T
	size    journal.Batch
}

func (b *batcher[T]) add(ctx context.Context, entry T, key string) error {
	encoded, err := json.Marshal(entry)
	if err == nil && !b.size.With(len(encoded), key).Fits(b.fork.openedInBucket) {
		err = b.flush(ctx)
	}
	b.open, b.size = append(b.open, entry), b.size.With(len(encoded), key)
	return err
}

func (b *batcher[T]) flush(ctx context.Context) error {
	batch := b.open
	b.open, b.size = nil, journal.Batch{}
	return b.send(ctx, batch)
}

// send halves a batch whose items together cost more than a write may spend on its contract.
func (b *batcher[T]) send(ctx context.Context, batch []T) error {
	if len(batch) == 0 {
		return nil
	}
	_, err := b.fork.write(ctx, b.request(batch), nil)
	if len(batch) == 1 || !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrContractViolation) {
		return err
	}
	if err := b.send(ctx, batch[:len(batch)/2]); err != nil {
		return err
	}
	return b.send(ctx, batch[len(batch)/2:])
}
