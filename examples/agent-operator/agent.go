package main

import (
	"context"
	"errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	summaryKey = "summary"
	// A conversation of more than compactAbove messages is summarized, but for the last keepRecent.
	compactAbove, keepRecent = 8, 4
)

// Source is a memory's metadata.
type Source struct {
	// Messages are those that a fact was learned from, or that the summary stands for.
	Messages mnemo.RangeRef `json:"messages"`
}

// An agent runs one turn. Each step makes at most one write, so a turn that was killed anywhere can simply run again.
type agent struct {
	model    Model
	memories *mnemo.Memories[*Source]
	chat     *mnemo.Transcript
}

func (a agent) run(ctx context.Context, prompt string) (answer mnemo.MessageRef, err error) {
	// This request is the same each time, so sending it again is enough.
	question := []mnemo.Message{{Role: v1alpha1.RoleUser, Content: prompt}}
	if _, err := a.chat.AppendFixed(ctx, mnemo.Operation{Position: "ask"}, question); err != nil {
		return answer, err
	}
	reply := func(op mnemo.Operation) (mnemo.Receipt, error) { return a.answer(ctx, op, prompt) }
	answered, err := once(ctx, a.chat, "answer", reply)
	if err != nil {
		return answer, err
	}
	answer = mnemo.MessageRef{ID: answered.ID, Index: *answered.Start}
	learn := func(op mnemo.Operation) (mnemo.Receipt, error) { return a.learn(ctx, op, prompt, answer) }
	if _, err := once(ctx, a.memories, "learn", learn); err != nil {
		return answer, err
	}
	if err := a.summarize(ctx); err != nil {
		return answer, err
	}
	return answer, a.startSegment(ctx)
}

type receipts interface {
	Receipt(context.Context, mnemo.Operation) (mnemo.Receipt, bool, error)
}

// A step asks the model, and stores what it says under an operation.
type step func(mnemo.Operation) (mnemo.Receipt, error)

// once runs a step, unless it has its receipt already.
func once(ctx context.Context, entity receipts, position string, run step) (mnemo.Receipt, error) {
	op := mnemo.Operation{Position: position}
	receipt, done, err := entity.Receipt(ctx, op)
	if done || err != nil {
		return receipt, err
	}
	receipt, err = run(op)
	// The write of a killed attempt may arrive after the look-up. Its answer is as good as this one.
	if refused, ok := errors.AsType[*mnemo.RefusedError](err); ok && errors.Is(err, mnemo.ErrOperationConflict) {
		return *refused.Receipt, nil
	}
	return receipt, err
}

func (a agent) answer(ctx context.Context, op mnemo.Operation, prompt string) (mnemo.Receipt, error) {
	known, err := a.recall(ctx)
	if err != nil {
		return mnemo.Receipt{}, err
	}
	text, err := a.model.Answer(ctx, known.Knowledge, prompt)
	if err != nil {
		return mnemo.Receipt{}, err
	}
	reply := []mnemo.Message{{Role: v1alpha1.RoleAssistant, Content: text}}
	return a.chat.AppendFixed(ctx, op, reply, mnemo.Expect(known.chat))
}

func (a agent) learn(
	ctx context.Context, op mnemo.Operation, prompt string, answer mnemo.MessageRef,
) (mnemo.Receipt, error) {
	known, err := a.recall(ctx)
	if err != nil {
		return mnemo.Receipt{}, err
	}
	message, err := a.chat.Get(ctx, answer.Index)
	if err != nil {
		return mnemo.Receipt{}, err
	}
	facts, err := a.model.Learn(ctx, known.Knowledge, prompt, message.Text)
	if err != nil {
		return mnemo.Receipt{}, err
	}
	var changes []mnemo.Change[*Source]
	for _, fact := range facts {
		value := mnemo.Value[*Source]{Content: fact, Metadata: &Source{Messages: answer.Range()}}
		changes = append(changes, mnemo.Change[*Source]{Action: mnemo.Create, Value: value})
	}
	// With no facts this still stores a receipt, so the model is not asked again.
	return a.memories.ApplyFixed(ctx, op, changes, mnemo.Expect(known.memories))
}

// summarize needs no operation: the summary says what it covers, and the basis refuses a second one.
func (a agent) summarize(ctx context.Context) error {
	known, err := a.recall(ctx)
	if err != nil || len(known.Messages) <= compactAbove {
		return err
	}
	old := known.Messages[:cut(known.Messages, len(known.Messages)-keepRecent)]
	if len(old) == 0 {
		return nil
	}
	text, err := a.model.Summarize(ctx, known.Summary, old)
	if err != nil {
		return err
	}
	covered := mnemo.RangeRef{ID: known.chat.ID, Count: old[len(old)-1].Ref.Index + 1}
	summary := mnemo.Value[*Source]{Content: text, Metadata: &Source{covered}}
	change := mnemo.Change[*Source]{Action: mnemo.Create, Key: summaryKey, Value: summary}
	if known.Summary != "" {
		change.Action = mnemo.Update
	}
	_, err = a.memories.Apply(ctx, []mnemo.Change[*Source]{change}, mnemo.Expect(known.memories))
	return err
}

// cut returns the greatest position up to limit that separates no tool call from its results.
func cut(messages []mnemo.StoredMessage, limit int) int {
	position, first, reach := 0, messages[0].Ref.Index, int64(-1)
	for _, group := range mnemo.ToolGroups(messages) {
		if start := group.Messages[0].Ref.Index; start > reach && int(start-first) <= limit {
			position = int(start - first)
		}
		reach = max(reach, group.Messages[len(group.Messages)-1].Ref.Index)
	}
	return position
}

// startSegment moves the active segment past the summary, for whoever else reads the Transcript.
func (a agent) startSegment(ctx context.Context) error {
	summary, err := a.memories.ReadKey(ctx, summaryKey)
	if errors.Is(err, mnemo.ErrTargetNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	active, err := a.chat.ActiveSegment(ctx)
	if err != nil {
		return err
	}
	if end := summarized(summary, active); end > active.Ref().Start {
		_, err = a.chat.StartSegment(ctx, end, mnemo.Expect(active.Basis()))
	}
	return err
}

// summarized is the number of messages that the summary stands for: none, if it is of an earlier Transcript.
func summarized(summary mnemo.Item[*Source], chat *mnemo.Range) int64 {
	if summary.Metadata == nil || summary.Metadata.Messages.ID != chat.Ref().ID {
		return 0
	}
	return summary.Metadata.Messages.End()
}

// recalled is Knowledge with the bases that it was read at.
type recalled struct {
	Knowledge
	memories, chat mnemo.Basis
}

func (a agent) recall(ctx context.Context) (recalled, error) {
	snapshot, err := a.memories.Snapshot(ctx)
	if err != nil {
		return recalled{}, err
	}
	recent, err := a.chat.Snapshot(ctx)
	if err != nil {
		return recalled{}, err
	}
	known := recalled{memories: snapshot.Basis, chat: recent.Basis()}
	for _, item := range snapshot.Items {
		if item.Key == summaryKey {
			known.Summary, recent = item.Content, recent.Tail(recent.Ref().Count-summarized(item, recent))
		} else {
			known.Facts = append(known.Facts, item.Content)
		}
	}
	known.Messages, err = recent.Collect(ctx)
	return known, err
}
