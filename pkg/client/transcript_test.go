package client_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestMessagesKeepTheOrderOfTheirAppends(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	var want []string
	for i := range int64(12) {
		want = append(want, fmt.Sprint(i+1))
		appended := try(chat.Append(ctx, saying(want[i]))).must(t)
		wantEqual(t, appended.Range, client.RangeRef{ID: chat.Ref().ID, Start: i, Count: 1})
	}
	empty := try(chat.Append(ctx, nil)).must(t)
	wantEqual(t, []int64{empty.Before.Sequence, empty.After.Sequence, empty.Range.Start, empty.Range.Count}, []int64{12, 12, 12, 0})
	try(chat.Append(ctx, saying("fine", " "))).fails(t, client.ErrInvalid)

	all := try(chat.Snapshot(ctx)).must(t)
	wantTexts(t, all, want...)
	wantTexts(t, all.Tail(2), "11", "12")
	wantTexts(t, all.Tail(100), want...)
}

func TestOfTwoAppendsAtOneBasisOneSucceeds(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	expect := client.Expect(try(chat.Basis(ctx)).must(t))
	errs := make(chan error)
	for _, writer := range []*client.Transcript{chat, transcriptAt(t, clientOf(t, env.Config()), chat.Ref())} {
		go func() { errs <- try(writer.Append(ctx, saying("mine"), expect)).err }()
	}
	won, lost := <-errs, <-errs
	if won != nil {
		won, lost = lost, won
	}
	wantError(t, won, nil)
	wantError(t, lost, client.ErrBasisConflict)
	wantTexts(t, try(chat.Snapshot(ctx)).must(t), "mine")
}

func TestARangeOnlyNarrowsAndItsReferenceCanBeStored(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	try(chat.Append(ctx, saying("a", "b", "c", "d", "e"))).must(t)
	all := try(chat.Snapshot(ctx)).must(t)
	middle := try(all.Narrow(1, 3)).must(t)
	try(chat.Append(ctx, saying("f"))).must(t)

	wantTexts(t, all, "a", "b", "c", "d", "e")
	wantEqual(t, try(middle.Get(ctx, 3)).must(t).Text, "d")
	wantEqual(t, try(middle.Last(ctx, v1alpha1.RoleUser)).must(t).Text, "d")
	try(middle.Get(ctx, 0)).fails(t, client.ErrTargetNotFound)
	try(middle.Narrow(2, 3)).fails(t, client.ErrTargetNotFound)
	try(middle.Narrow(math.MaxInt64, math.MaxInt64)).fails(t, client.ErrTargetNotFound)
	try(chat.Get(ctx, 6)).fails(t, client.ErrTargetNotFound)
	try(chat.Get(ctx, -1)).fails(t, client.ErrInvalid)
	for m := range all.Messages(ctx) {
		wantTexts(t, try(chat.Range(ctx, m.Ref.Range())).must(t), "a")
		break
	}

	var stored client.RangeRef
	wantError(t, json.Unmarshal(try(json.Marshal(middle.Ref())).must(t), &stored), nil)
	wantTexts(t, try(transcriptAt(t, clientOf(t, env.Config()), chat.Ref()).Range(ctx, stored)).must(t), "b", "c", "d")
	try(freshTranscript(t).Range(ctx, stored)).fails(t, client.ErrBasisConflict)
}

func TestARangeGoesOnAfterItsPagesAreSwept(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	try(chat.Append(ctx, saying("a", "b"))).must(t)
	foldTranscript(t, chat.Ref())
	unread := try(chat.Snapshot(ctx)).must(t)
	var head v1alpha1.Transcript
	wantError(t, env.Client.Get(ctx, kube.ObjectKey{Namespace: chat.Ref().Namespace, Name: "alice"}, &head), nil)

	try(chat.Append(ctx, saying("c"))).must(t)
	foldTranscript(t, chat.Ref())
	var oldRoot v1alpha1.Page
	oldRoot.Namespace, oldRoot.Name = head.Namespace, head.State.Root
	testenv.Eventually(t, func() error { return kube.IgnoreNotFound(env.Client.Delete(ctx, &oldRoot)) })
	wantTexts(t, unread, "a", "b")
}

func TestLastFindsARoleFarBack(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	try(chat.Last(ctx, v1alpha1.RoleUser)).fails(t, client.ErrTargetNotFound)
	system := []client.Message{{Role: v1alpha1.RoleSystem, Content: "old"}, {Role: v1alpha1.RoleSystem, Content: "new"}}
	try(chat.Append(ctx, append(system, saying(strings.Fields(strings.Repeat("word ", 700))...)...))).must(t)
	wantEqual(t, try(chat.Last(ctx, v1alpha1.RoleSystem)).must(t).Text, "new")
	wantEqual(t, try(chat.Last(ctx, v1alpha1.RoleUser)).must(t).Ref.Index, 701)
	try(chat.Last(ctx, v1alpha1.RoleTool)).fails(t, client.ErrTargetNotFound)
}

func TestSegmentsStartInsideTheActiveOneAndRemoveNothing(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	try(chat.Append(ctx, saying("a", "b", "c", "d", "e"))).must(t)
	wantEqual(t, try(chat.StartSegment(ctx, 2)).must(t).Sequence, 2)
	foldTranscript(t, chat.Ref())
	for _, outside := range []int64{1, 2, 5} {
		try(chat.StartSegment(ctx, outside)).fails(t, client.ErrInvalid)
	}
	for range 2 {
		wantEqual(t, try(chat.StartSegmentFixed(ctx, operation("compact"), 3)).must(t).Sequence, 3)
	}
	id := chat.Ref().ID
	wantEqual(t, try(chat.Segments(ctx)).must(t), []client.RangeRef{{ID: id, Count: 2}, {ID: id, Start: 2, Count: 1}, {ID: id, Start: 3, Count: 2}})
	wantTexts(t, try(chat.ActiveSegment(ctx)).must(t), "d", "e")
	wantEqual(t, try(chat.Get(ctx, 0)).must(t).Text, "a")
}

func openAIChat(text string) client.Message {
	return client.Message{Format: v1alpha1.FormatOpenAIChat, JSON: text}
}

func TestProviderMessagesComeBackAsSentAndAreGrouped(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	const call = `"tool_calls":[{"id":"q","type":"function","function":{"name":"find","arguments":"{}"}}]`
	sent := []client.Message{
		openAIChat(`{"role":"user", "content":[{"type":"text","text":"see"},{"type":"image_url","image_url":{"url":"data:,"}},{"type":"text","text":"thanks"}]}`),
		openAIChat(`{"role":"assistant",` + call + `,"unknown":1.0}`),
		openAIChat(`{"role":"tool","tool_call_id":"q","content":"found"}`),
		openAIChat(`{"role":"assistant","content":null,` + call + `}`),
		openAIChat(`{"role":"tool","tool_call_id":"q","content":"again"}`),
		{Role: v1alpha1.RoleUser, Content: "control \x7f\u0085"},
		openAIChat(`{"role":"assistant","content":"",` + call + `}`),
	}
	try(chat.Append(ctx, sent)).must(t)
	var got []client.StoredMessage
	for range 2 {
		got = try(try(chat.Snapshot(ctx)).must(t).Collect(ctx)).must(t)
		for i := range sent {
			wantEqual(t, got[i].Message, sent[i])
		}
		foldTranscript(t, chat.Ref())
	}
	wantEqual(t, []any{got[0].Text, got[1].Role, got[1].ToolCalls, got[2].ToolResults},
		[]any{"see\nthanks", v1alpha1.RoleAssistant, []string{"q"}, []string{"q"}})

	indexes := func(messages []client.StoredMessage) (indexes []int64) {
		for _, m := range messages {
			indexes = append(indexes, m.Ref.Index)
		}
		return indexes
	}
	var groups []string
	for _, group := range client.ToolGroups(got) {
		groups = append(groups, fmt.Sprint(indexes(group.Messages), group.Whole))
	}
	wantEqual(t, groups, []string{"[0] true", "[1 2] true", "[3 4] true", "[5] true", "[6] false"})

	foreign := got[1]
	foreign.Ref.ID = "another transcript"
	var pairs [][]int64
	for _, pair := range client.Pairs([]client.StoredMessage{got[0], got[3], got[5], got[6], got[0], foreign}) {
		pairs = append(pairs, indexes(pair))
	}
	wantEqual(t, pairs, [][]int64{{0}, {3}, {5, 6}, {0}, {1}})
}
