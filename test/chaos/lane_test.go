package chaos

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// handle is what both kinds of entity offer.
type handle interface {
	Ref() client.Ref
	Reload(context.Context) (client.Basis, error)
	Receipt(context.Context, client.Operation) (client.Receipt, bool, error)
	Verify(context.Context) (client.Inventory, error)
}

// A lane makes one call at a time through the Go client.
type lane struct {
	client  *client.Client
	handles []handle
	note    func(operation)
	// seen is from the last get.
	seen seen
}

func openLane(ctx context.Context, c *client.Client, namespace string, note func(operation)) (*lane, error) {
	l := &lane{client: c, handles: make([]handle, len(entities)), note: note}
	keepAll := v1alpha1.Settings{History: &v1alpha1.History{Limit: new(int32(100_000))}, Search: &v1alpha1.SearchSettings{Semantic: true}}
	for i, name := range entities {
		var err error
		if ref := (client.Ref{Namespace: namespace, Name: name}); isTranscript(i) {
			l.handles[i], err = client.EnsureTranscript(ctx, c, ref, v1alpha1.TranscriptSpec{Settings: keepAll})
		} else {
			l.handles[i], err = client.EnsureMemories[any](ctx, c, ref, v1alpha1.MemoriesSpec{Settings: keepAll})
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

func now() int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // Every supported system has this clock.
	return t.Nano()
}

// attempt makes a call once, and notes what came of it.
func (l *lane) attempt(c call, patience time.Duration) operation {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	o := operation{Call: c, Start: now()}
	got, err := l.perform(ctx, c)
	o.End, o.Answer = now(), got
	if err != nil {
		o.Answer, o.Error = answer{Status: statusOf(c, err)}, err.Error()
	}
	l.note(o)
	if !o.answered() {
		time.Sleep(200 * time.Millisecond) // Leaves the processor to whatever is starting up.
		reloading, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		_, _ = l.handles[c.Entity].Reload(reloading) // If it fails, so does the next call, which tries again.
	}
	return o
}

func statusOf(c call, err error) status {
	refused, isRefusal := errors.AsType[*client.RefusedError](err)
	switch {
	case errors.Is(err, client.ErrUncertain) && c.writes():
		return uncertain
	case !isRefusal || refused.Reason == v1alpha1.ReasonBusy:
		return failed
	case refused.Reason == v1alpha1.ReasonForbidden: // An API server refuses the manager until it has read its roles.
		return failed
	case refused.Reason == v1alpha1.ReasonBasisConflict:
		return conflict
	case refused.Reason == v1alpha1.ReasonTargetNotFound:
		return missing
	case refused.Reason == v1alpha1.ReasonInvalid:
		return exists
	}
	return broken
}

func (l *lane) perform(ctx context.Context, c call) (answer, error) {
	h, op := l.handles[c.Entity], client.Operation{ContextID: c.ID, Position: "only"}
	if c.Verb == lookUp {
		receipt, found, err := h.Receipt(ctx, op)
		if !found {
			return answer{Status: missing}, err
		}
		return answer{Status: done, Sequence: receipt.Sequence}, err
	}
	options := []client.WriteOption{client.WithOrigin(client.Origin{ContextID: c.ID})}
	if c.Expect != nil {
		options = append(options, client.Expect(client.Basis{ID: h.Ref().ID, Sequence: *c.Expect}))
	}
	var sequence int64
	var err error
	switch t, isTranscript := h.(*client.Transcript); {
	case c.Verb == redact || c.Verb == retract:
		return eraseMessages(ctx, t, c, op, options)
	case isTranscript && c.writes():
		sequence, err = appendMessages(ctx, t, c, op, options)
	case isTranscript:
		return l.readMessages(ctx, t.Ref(), c)
	case c.writes():
		sequence, err = applyChanges(ctx, h.(*client.Memories[any]), c, op, options)
	default:
		return l.readItems(ctx, h.(*client.Memories[any]), c)
	}
	return answer{Status: done, Sequence: sequence}, err
}

func eraseMessages(ctx context.Context, t *client.Transcript, c call, op client.Operation, options []client.WriteOption) (answer, error) {
	var receipt client.Receipt
	var erased client.Erased
	var err error
	switch index := c.Seen.Index; {
	case c.Fixed && c.Verb == redact:
		replacement := &client.Message{Role: v1alpha1.RoleUser, Content: c.replacement()}
		receipt, err = t.RedactFixed(ctx, op, []client.Redaction{{Index: index, Message: replacement}}, options...)
	case c.Fixed:
		receipt, err = t.RetractFixed(ctx, op, index, options...)
	case c.Verb == redact:
		erased, err = t.Redact(ctx, []client.Redaction{{Index: index}}, options...)
	default:
		erased, err = t.Retract(ctx, index, options...)
	}
	if !c.Fixed && erased.After.Sequence == erased.Before.Sequence {
		return answer{Status: unchanged}, err
	}
	return answer{Status: done, Sequence: max(receipt.Sequence, erased.After.Sequence)}, err
}

func appendMessages(ctx context.Context, t *client.Transcript, c call, op client.Operation, options []client.WriteOption) (int64, error) {
	messages := make([]client.Message, c.Count)
	for i := range messages {
		messages[i] = client.Message{Role: v1alpha1.RoleUser, Content: c.text(i)}
	}
	if c.Large {
		messages[0].Metadata = v1alpha1.JSONText(strconv.Quote(c.text(0) + strings.Repeat(".", journal.MaxRequestBytes)))
	}
	if c.Fixed {
		receipt, err := t.AppendFixed(ctx, op, messages, options...)
		return receipt.Sequence, err
	}
	appended, err := t.Append(ctx, messages, options...)
	return appended.After.Sequence, err
}

func applyChanges(ctx context.Context, m *client.Memories[any], c call, op client.Operation, options []client.WriteOption) (int64, error) {
	changes := []client.Change[any]{{Action: client.Action(c.Verb), Key: strconv.Itoa(c.Key), IfMatch: c.Seen.ETag, TTL: c.TTL}}
	switch c.Verb {
	case add:
		changes = make([]client.Change[any], c.Count)
		for i := range changes {
			changes[i] = client.Change[any]{Action: client.Create, Value: client.Value[any]{Content: c.text(i)}}
		}
	case create, update, put:
		changes[0].Value.Content = c.text(0)
	}
	if c.Fixed {
		receipt, err := m.ApplyFixed(ctx, op, changes, options...)
		return receipt.Sequence, err
	}
	applied, err := m.Apply(ctx, changes, options...)
	return applied.After.Sequence, err
}

// readMessages uses a capture, which has one basis. A Range would show erasures that came after its own.
func (l *lane) readMessages(ctx context.Context, ref client.Ref, c call) (answer, error) {
	source := v1alpha1.ViewSource{Name: "chat", Transcript: &v1alpha1.SourceReference{Name: ref.Name}, Select: &v1alpha1.Select{All: true}}
	if c.Verb == get {
		source.Select.Last = new(int32(1))
	}
	captured, err := l.client.Capture(ctx, ref.Namespace, v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{source}})
	if err != nil {
		return answer{}, err
	}
	var added uint64
	l.seen = seen{}
	for _, m := range captured.Entries {
		added, l.seen = chain(added, m.Content), seen{Text: m.Content, Index: m.Ref.Index}
	}
	sequence := captured.Basis.Sources[0].Version
	if c.Verb == get {
		return answer{done, sequence, chain(0, l.seen.Text)}, nil
	}
	return answer{done, sequence, digestOfAll(added, [keyCount + 1]string{})}, nil
}

func (l *lane) readItems(ctx context.Context, m *client.Memories[any], c call) (answer, error) {
	if c.Verb == get {
		item, err := m.ReadKey(ctx, strconv.Itoa(c.Key))
		if errors.Is(err, client.ErrTargetNotFound) {
			err = nil
		}
		l.seen = seen{Text: item.Content, ETag: item.ETag}
		return answer{done, item.Basis.Sequence, chain(0, item.Content)}, err
	}
	all, err := m.Snapshot(ctx)
	var added uint64
	var keyed [keyCount + 1]string
	for _, item := range all.Items {
		if key, unkeyed := strconv.Atoi(item.Key); unkeyed != nil {
			added = chain(added, item.Content)
		} else {
			keyed[key] = item.Content
		}
	}
	return answer{done, all.Basis.Sequence, digestOfAll(added, keyed)}, err
}
