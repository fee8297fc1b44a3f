package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func connect(t *testing.T) *mnemo.Client {
	t.Helper()
	c, err := mnemo.New(env.Config())
	must(t, err)
	return c
}

// longConversation is one that the next turn must compact.
func longConversation(t *testing.T, ref mnemo.Ref) *mnemo.Transcript {
	t.Helper()
	var spec v1alpha1.TranscriptSpec
	for i := range compactAbove {
		spec.Messages = append(spec.Messages, mnemo.Message{Role: v1alpha1.RoleUser, Content: fmt.Sprint(i)})
	}
	chat, err := mnemo.EnsureTranscript(t.Context(), connect(t), ref, spec)
	must(t, err)
	return chat
}

func snapshot(t *testing.T, ref mnemo.Ref) mnemo.Snapshot[*Source] {
	t.Helper()
	memories, err := mnemo.OpenMemories[*Source](t.Context(), connect(t), ref)
	must(t, err)
	known, err := memories.Snapshot(t.Context())
	must(t, err)
	return known
}

func agentFor(t *testing.T, ref mnemo.Ref, turn string, model Model) agent {
	t.Helper()
	window, closeWindow := connect(t).Window(turn)
	t.Cleanup(closeWindow)
	memories, err := mnemo.EnsureMemories[*Source](t.Context(), window, ref, v1alpha1.MemoriesSpec{})
	must(t, err)
	chat, err := mnemo.EnsureTranscript(t.Context(), window, ref, v1alpha1.TranscriptSpec{})
	must(t, err)
	return agent{model: model, memories: memories, chat: chat}
}

func TestALongConversationIsCompactedAgainAndAgain(t *testing.T) {
	t.Parallel()
	ref := newAgent(t)
	var a agent
	for i := range 8 {
		a = agentFor(t, ref, fmt.Sprint("turn-", i), parrot{})
		_, err := a.run(t.Context(), fmt.Sprintf("I own %d cats", i))
		must(t, err)
	}
	known, err := a.recall(t.Context())
	must(t, err)
	segments, err := a.chat.Segments(t.Context())
	must(t, err)
	if len(known.Facts) != 8 || len(known.Messages) != keepRecent || strings.Count(known.Summary, "cats") != 6 || len(segments) != 3 {
		t.Errorf("the agent knows %+v, in the segments %+v", known, segments)
	}
}

// slowModel lets other things happen while it thinks about its answer.
type slowModel struct {
	parrot
	meanwhile func()
}

func (m slowModel) Answer(context.Context, Knowledge, string) (string, error) {
	m.meanwhile()
	return "slow answer", nil
}

func TestAnAnswerOutlastsAFoldButNotANewMessage(t *testing.T) {
	t.Parallel()
	ctx, ref := t.Context(), newAgent(t)
	fold := func() { must(t, env.Fold(ctx, v1alpha1.KindTranscript, ref.Namespace, ref.Name)) }
	_, err := agentFor(t, ref, "turn-1", slowModel{meanwhile: fold}).run(ctx, "hello")
	must(t, err)

	interrupt := func() {
		_, err := agentFor(t, ref, "turn-3", parrot{}).run(ctx, "never mind")
		must(t, err)
	}
	if _, err := agentFor(t, ref, "turn-2", slowModel{meanwhile: interrupt}).run(ctx, "book it"); !errors.Is(err, mnemo.ErrBasisConflict) {
		t.Errorf("an answer to an outdated conversation got %v", err)
	}
}

func TestOfTwoAttemptsAtOneTurnTheFirstAnswerStands(t *testing.T) {
	t.Parallel()
	ctx, ref := t.Context(), newAgent(t)
	var first mnemo.MessageRef
	overtake := func() {
		var err error
		first, err = agentFor(t, ref, "turn-1", parrot{}).run(ctx, "I like tea.")
		must(t, err)
	}
	second, err := agentFor(t, ref, "turn-1", slowModel{meanwhile: overtake}).run(ctx, "I like tea.")
	must(t, err)
	if known := snapshot(t, ref); second != first || len(known.Items) != 1 {
		t.Errorf("the answers are %+v and %+v, and the memories %+v", first, second, known)
	}
}

func TestCompactionKeepsACallWithItsResult(t *testing.T) {
	t.Parallel()
	var messages []mnemo.StoredMessage
	for i, text := range []string{
		`{"role":"user","content":"where?"}`,
		`{"role":"assistant","tool_calls":[{"id":"q"}]}`,
		`{"role":"user","content":"hurry"}`,
		`{"role":"tool","tool_call_id":"q"}`,
		`{"role":"assistant","content":"here"}`,
	} {
		message := mnemo.Message{Format: v1alpha1.FormatOpenAIChat, JSON: text}
		messages = append(messages, mnemo.StoredMessage{Ref: mnemo.MessageRef{Index: int64(10 + i)}, Message: message})
	}
	for limit, want := range []int{0, 1, 1, 1, 4} {
		if got := cut(messages, limit); got != want {
			t.Errorf("with the limit %d, cut at %d, want %d", limit, got, want)
		}
	}
}
