package dataapi

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memories;transcripts,verbs=create

// Creation is the parameters with which a write makes an entity that is missing.
type Creation struct {
	Create  bool             `query:"create" description:"Create a missing entity, which needs the verb create."`
	Labels  string           `query:"labels" description:"The labels of a created entity, as in user=zoe,app=shop."`
	Storage v1alpha1.Storage `query:"storage" description:"The spec.storage of a created entity."`
}

// check returns the labels.
func (q Creation) check() (labels.Set, error) {
	set, err := labels.ConvertSelectorToLabelsMap(q.Labels)
	switch {
	case err != nil:
		return nil, refusal.Invalid("labels", "must be like user=zoe,app=shop: %.300s", err)
	case len(set) > 0 && !q.Create:
		return nil, refusal.Invalid("labels", "are for an entity that is created; add create=true")
	case q.Storage != "" && !q.Create:
		return nil, refusal.Invalid("storage", "is for an entity that is created; add create=true")
	}
	return set, journal.CheckStorage("storage", q.Storage)
}

type writeQuery struct {
	Creation
	Outcome bool `query:"outcome" description:"Add the outcome, which has the request's receipt, to the answer."`
}

// WithOutcome is the part of a write's answer that is there only on request.
type WithOutcome struct {
	Outcome *journal.Outcome `json:"outcome,omitempty"`
}

type changesAnswer struct {
	shape.Applied
	WithOutcome
}

type messagesAnswer struct {
	shape.Appended
	WithOutcome
}

type redactionsAnswer struct {
	shape.Redacted
	WithOutcome
}

func applyChanges(c *call, query writeQuery, body shape.ChangesRequest) (changesAnswer, error) {
	out, err := c.commit(query.Creation, body)
	answer := changesAnswer{shape.Applied{Written: writtenOf(out), Changes: []shape.AppliedChange{}}, query.show(out)}
	for i, done := range out.Receipt.Changes {
		asked := body.Changes[done.CommandIndex]
		change := shape.AppliedChange{Action: asked.Action, ID: done.MemoryID, Key: asked.Key}
		// A replay has only the receipt to go by, and must get the same answer as the first attempt.
		if body.Operation == nil {
			change.Action, change.Key = out.Changes[i].Action, out.Changes[i].Key
		}
		answer.Changes = append(answer.Changes, change)
	}
	return answer, err
}

func appendMessages(c *call, query writeQuery, body shape.MessagesRequest) (messagesAnswer, error) {
	out, err := c.commit(query.Creation, body)
	if err != nil {
		return messagesAnswer{}, err
	}
	added := v1alpha1.Range{Start: *out.Receipt.Start, Count: *out.Receipt.Count}
	return messagesAnswer{shape.Appended{Written: writtenOf(out), Range: added}, query.show(out)}, nil
}

func redactMessages(c *call, query writeQuery, body shape.RedactionsRequest) (redactionsAnswer, error) {
	out, err := c.commit(query.Creation, body)
	if err != nil {
		return redactionsAnswer{}, err
	}
	answer := redactionsAnswer{WithOutcome: query.show(out)}
	answer.Written, answer.Changed = writtenOf(out), out.Receipt.Sequence > out.Receipt.StartSequence
	if body.Retract == nil {
		answer.Indexes, answer.Whole = []int64{}, []int64{}
	}
	for _, r := range body.Redact {
		if answer.Indexes = append(answer.Indexes, *r.Index); r.Message == nil {
			answer.Whole = append(answer.Whole, *r.Index)
		}
	}
	return answer, nil
}

func writtenOf(out journal.Outcome) shape.Written {
	return shape.Written{Basis: shape.Basis{ID: out.Receipt.ID, Sequence: out.Receipt.Sequence}, Replayed: out.Replayed}
}

func (q writeQuery) show(out journal.Outcome) WithOutcome {
	if !q.Outcome {
		return WithOutcome{}
	}
	return WithOutcome{&out}
}

// commit makes the write of a body to the entity that the path names.
func (c *call) commit(creation Creation, body shape.Write) (journal.Outcome, error) {
	set, err := creation.check()
	if err != nil {
		return journal.Outcome{}, err
	}
	asked, err := body.Request()
	if err != nil {
		return journal.Outcome{}, err
	}
	request, err := writes.Prepare(c.ref.Kind, asked)
	if err != nil {
		return journal.Outcome{}, err
	}
	out, err := c.Submit(c.ctx, c.ref, request)
	// A request that expects an entity is for one that has existed, which no new one can be.
	if !creation.Create || request.Expected != nil || !apierrors.IsNotFound(err) {
		return out, err
	}
	if err := c.allowCreate(c.ref); err != nil {
		return journal.Outcome{}, err
	}
	if request.IsLarge() && cmp.Or(creation.Storage, c.Places.Default) != v1alpha1.StorageBucket {
		return journal.Outcome{}, refusal.Add(journal.CheckRequestBytes(request.Bytes), "; add storage=Bucket")
	}
	fresh := storage.NewHead(c.ref.Kind)
	fresh.SetLabels(set)
	storage.SetStorage(fresh, creation.Storage)
	if out, err = c.Writes.Create(c.ctx, c.ref, fresh, c.signed(request)); !apierrors.IsAlreadyExists(err) {
		return out, err
	}
	return c.Submit(c.ctx, c.ref, request)
}

func (c *call) allowCreate(ref storage.Ref) error {
	return c.allow("create", v1alpha1.GroupVersion.Group, ref.Kind.Resource(), ref.Name)
}

// Submit implements writes.Submitter, with the manager's queue and in the caller's name.
func (c *call) Submit(ctx context.Context, ref storage.Ref, request writes.Request) (journal.Outcome, error) {
	return c.Writes.Submit(ctx, ref, c.signed(request))
}

// signed makes the caller the user of the request's commit, and so of its Record.
func (c *call) signed(request writes.Request) writes.Request {
	request.Manager = &v1alpha1.ManagerRequest{User: c.user.GetName()}
	return request
}
