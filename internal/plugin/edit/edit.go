// Package edit makes one write on behalf of a person or a model: it opens the entity, finds a memory by its id or key,
// applies the write's guard, and describes the result. The plugin and the MCP server share it.
package edit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// The client's types with metadata as exact JSON text.
type (
	// Memories is a handle on a collection.
	Memories = client.Memories[json.RawMessage]
	// Change is a change to one of its items.
	Change = client.Change[json.RawMessage]
	// Item is one of its items.
	Item = client.Item[json.RawMessage]
	// Value is what an item holds.
	Value = client.Value[json.RawMessage]
)

// Entity is what the handles of both kinds can do.
type Entity interface {
	Ref() client.Ref
	Labels() map[string]string
	Annotations() map[string]string
	Reload(context.Context) (client.Basis, error)
	Size(context.Context) (client.Size, error)
	Receipt(context.Context, client.Operation) (receipt client.Receipt, found bool, err error)
	Receipts(ctx context.Context, contextID string) (map[string]client.Receipt, error)
	History(context.Context) ([]v1alpha1.Record, error)
	Export(context.Context, io.Writer) (client.Inventory, error)
	Verify(context.Context) (client.Inventory, error)
}

// Open returns a *Memories or a *client.Transcript, as kind says. With create, it makes one that is missing.
func Open(ctx context.Context, c *client.Client, kind v1alpha1.EntityKind, at client.Ref, create bool) (Entity, error) {
	switch {
	case kind == v1alpha1.KindMemories && create:
		return client.EnsureMemories[json.RawMessage](ctx, c, at, v1alpha1.MemoriesSpec{})
	case kind == v1alpha1.KindMemories:
		return client.OpenMemories[json.RawMessage](ctx, c, at)
	case create:
		return client.EnsureTranscript(ctx, c, at, v1alpha1.TranscriptSpec{})
	}
	return client.OpenTranscript(ctx, c, at)
}

// Guard is what a writer asks of a write beside its content.
type Guard struct {
	// Expected, if set, is the basis that the entity must be at. Without an id it stands for the handle's entity.
	Expected *shape.Basis
	// Operation, if set, makes the write fixed. It is CONTEXT/POSITION, or a position alone.
	Operation string
}

// defaultContext is the contextId of an operation that is given without one.
const defaultContext = "mnemo"

func (g Guard) operation() client.Operation {
	if contextID, position, both := strings.Cut(g.Operation, "/"); both {
		return client.Operation{ContextID: contextID, Position: position}
	}
	return client.Operation{ContextID: defaultContext, Position: g.Operation}
}

func (g Guard) options(entity client.Ref) []client.WriteOption {
	if g.Expected == nil {
		return nil
	}
	basis := client.Basis{ID: cmp.Or(g.Expected.ID, entity.ID), Sequence: g.Expected.Sequence}
	return []client.WriteOption{client.Expect(basis)}
}

// explain says how to settle a write whose outcome is unknown.
func (g Guard) explain(err error) error {
	switch {
	case !errors.Is(err, client.ErrUncertain):
		return err
	case g.Operation != "":
		return fmt.Errorf("%w; send it again with the same operation, and it is stored once", err)
	}
	return fmt.Errorf("%w; look whether it is there before sending it again. "+
		"A write with an operation is always safe to repeat", err)
}

func writtenAt(after client.Basis) shape.Written { return shape.Written{Basis: display.BasisOf(after)} }

// fixedWrite is one of the client's methods that take an operation, with its content filled in.
type fixedWrite func(client.Operation, ...client.WriteOption) (client.Receipt, error)

// fixed makes a write under the guard's operation.
func (g Guard) fixed(entity client.Ref, write fixedWrite) (shape.Written, client.Receipt, error) {
	var written shape.Written
	receipt, err := write(g.operation(), append(g.options(entity), client.ReportReplay(&written.Replayed))...)
	written.Basis = shape.Basis{ID: receipt.ID, Sequence: receipt.Sequence}
	return written, receipt, g.explain(err)
}

// Apply commits changes, all or none.
func Apply(ctx context.Context, m *Memories, g Guard, changes ...Change) (shape.Applied, error) {
	effects := []shape.AppliedChange{}
	if g.Operation == "" {
		out, err := m.Apply(ctx, changes, g.options(m.Ref())...)
		for _, c := range out.Changes {
			effects = append(effects, shape.AppliedChange{Action: c.Action, ID: c.ID, Key: c.Key})
		}
		return shape.Applied{Written: writtenAt(out.After), Changes: effects}, g.explain(err)
	}
	write := func(op client.Operation, options ...client.WriteOption) (client.Receipt, error) {
		return m.ApplyFixed(ctx, op, changes, options...)
	}
	written, receipt, err := g.fixed(m.Ref(), write)
	for _, c := range receipt.Changes {
		change := changes[c.CommandIndex]
		effects = append(effects, shape.AppliedChange{Action: change.Action, ID: c.MemoryID, Key: change.Key})
	}
	return shape.Applied{Written: written, Changes: effects}, err
}
