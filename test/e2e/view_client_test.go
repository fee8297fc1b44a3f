package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/requests"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func fact(key string) client.Member { return client.Member{Source: "facts", Key: key} }

func capturedContents(c client.Capture) (contents []string) {
	for _, entry := range c.Entries {
		contents = append(contents, entry.Content)
	}
	return contents
}

func (w viewWorld) wantCapture(v *client.View, want ...string) {
	w.t.Helper()
	captured, err := v.Capture(w.t.Context())
	w.must(err)
	w.wantStrings(capturedContents(captured), want...)
}

func selectingFacts(selection v1alpha1.Select) v1alpha1.ViewSpec {
	return v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{{Name: "facts", Memories: &v1alpha1.SourceReference{Name: "alice"}, Select: &selection}}}
}

func TestIncludeChecksOnlyNewMembersAndExcludeReadsNoSource(t *testing.T) {
	w, ctx := newViewWorld(t), t.Context()
	w.applyAll(aliceWith(""), chatWith("messages: [{role: user, content: said}]"), viewOf("v", `sources: [{`+factsSource+`}, {`+chatSource+`, select: {all: true}}]`))
	for _, key := range []string{"a", "b", "c"} {
		w.changeKey(v1alpha1.ActionCreate, key, key)
	}
	v, message := w.openView(w.client, "v"), client.Member{Source: "chat", Key: "0"}

	w.must(v.Include(ctx, fact("b"), fact("a"), fact("b")))
	revision := w.view("v").Generation
	w.must(errors.Join(v.Include(ctx, fact("a")), v.Exclude(ctx, fact("c"))))
	w.wantError(v.Include(ctx, fact("c"), fact("nope")), client.ErrTargetNotFound)
	if now := w.view("v").Generation; now != revision {
		t.Errorf("the revision went from %d to %d with no change", revision, now)
	}
	w.must(v.Exclude(ctx, message))
	w.wantCapture(v, "b", "a")

	w.changeKey(v1alpha1.ActionDelete, "a", "")
	w.must(v.Include(ctx, message, fact("c")))
	_, err := v.Capture(ctx)
	w.wantError(err, client.ErrTargetNotFound)
	index, err := v.Index(ctx)
	w.must(err)
	want := []client.IndexEntry{{Member: fact("b")}, {Member: fact("a"), Missing: true}, {Member: message, Summary: "user"}, {Member: fact("c")}}
	if !slices.Equal(index.Members, want) {
		t.Errorf("the index is %+v, want %+v", index.Members, want)
	}

	w.must(v.Exclude(ctx, fact("a"), fact("b")))
	w.wantCapture(v, "said", "c")
	w.wantContents("b", "c")
	w.Run("delete", "memories", "alice")
	w.must(v.Exclude(ctx, fact("c")))
	w.wantError(v.Include(ctx, fact("c")), client.ErrTargetNotFound)
}

func TestConcurrentIncludesLoseNoMember(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(chatWith(""), viewOf("v", `sources: [{`+chatSource+`}]`))
	w.say(filler(8)...)
	v := w.openView(w.client, "v")
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := v.Include(t.Context(), client.Member{Source: "chat", Key: strconv.Itoa(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if members := w.view("v").Spec.Members; len(members) != 8 {
		t.Errorf("the members are %v, want eight", members)
	}
}

func TestAStaleViewBasisIsRefusedEvenForAnUnchangedSelection(t *testing.T) {
	w, ctx := newViewWorld(t), t.Context()
	w.applyAll(aliceWith("items: [{key: a, content: A}, {key: b, content: B}]"), chatWith(""), viewOf("v", `sources: [{`+factsSource+`}, {`+chatSource+`}]`))
	v := w.openView(w.client, "v")
	basis := func() client.ViewBasis {
		index, err := v.Index(ctx)
		w.must(err)
		return index.Basis
	}
	first := basis()
	listed, err := v.List(ctx, first, "facts")
	w.must(err)
	chosen := []client.Member{listed[1].Member}
	w.must(v.Apply(ctx, first, chosen))
	w.wantError(v.Apply(ctx, first, chosen), client.ErrBasisConflict)

	second, before := basis(), w.awaitContents("v", "B")
	w.must(v.Apply(ctx, second, chosen))
	if after := w.view("v"); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("an Apply with no change wrote the View: %+v", after)
	}

	// The source that moves has no member.
	w.say("news")
	w.wantError(v.Apply(ctx, second, chosen), client.ErrBasisConflict)
	_, err = v.CaptureAt(ctx, second)
	w.wantError(err, client.ErrBasisConflict)
	_, err = v.List(ctx, second, "facts")
	w.wantError(err, client.ErrBasisConflict)
	patch, err := json.Marshal(map[string]client.ViewBasis{"expected": second})
	w.must(err)
	_, _, err = w.Try("", "patch", "view", "v", "--type=merge", "-p", string(patch))
	w.wantRefusal(err, "BasisConflict", `"chat" is at version 1, not 0`)
}

// ledger is a Source whose one entry is its version. It moves on during its next reads, as often as restless says.
type ledger struct{ version, restless int64 }

func (l *ledger) Version(context.Context) (string, int64, error) { return "ledger", l.version, nil }
func (l *ledger) Keys(context.Context) ([]string, error)         { return []string{"total"}, nil }

func (l *ledger) Read(_ context.Context, key string) (client.SourceEntry, bool, error) {
	if l.restless > 0 {
		l.restless, l.version = l.restless-1, l.version+1
	}
	return client.SourceEntry{Content: fmt.Sprint(l.version), Summary: "a sum"}, key == "total", nil
}

func TestAViewReadsAProgramsOwnSourceAtOneVersion(t *testing.T) {
	w, ctx, books := newViewWorld(t), t.Context(), &ledger{}
	v, err := client.EnsureView(ctx, w.client.WithSource("ledger", books), client.Ref{Namespace: w.namespace, Name: "v"},
		v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{{Name: "facts", External: &v1alpha1.SourceReference{Name: "ledger"}}}})
	w.must(err)
	w.wantError(v.Include(ctx, fact("nope")), client.ErrTargetNotFound)
	index, err := v.Index(ctx)
	w.must(err)
	listed, err := v.List(ctx, index.Basis, "facts")
	w.must(err)
	w.wantStrings([]string{listed[0].Key, listed[0].Summary}, "total", "a sum")
	w.must(v.Apply(ctx, index.Basis, []client.Member{fact("total")}))

	books.restless = 2
	captured, err := v.Capture(ctx)
	w.must(err)
	w.wantStrings([]string{captured.Text(), fmt.Sprint(captured.Basis.Sources[0].Version)}, "2", "2")
	books.version++
	w.wantError(v.Apply(ctx, captured.Basis, nil), client.ErrBasisConflict)
	books.restless = 1000
	_, err = v.Capture(ctx)
	w.wantError(err, client.ErrBusy)
	w.awaitUnready("v", "Invalid", v1alpha1.ConditionStalled, "only the Go program")
}

func TestAViewGivesValuesAndMessagesBackAsSentInEveryMode(t *testing.T) {
	w, ctx := newViewWorld(t), t.Context()
	const call = `"tool_calls":[{"id":"q","type":"function","function":{"name":"f","arguments":"{}"}}]}`
	const metadata = `{"gone":null,"ref":1234567890123456789,"tags":["nuts, bolts","a|b"]}`
	var sent []string
	var request v1alpha1.Request
	for _, content := range []string{``, `"content":null,`, `"content":"",`} {
		sent = append(sent, `{"role":"assistant",`+content+call, `{"role":"tool", "tool_call_id":"q", "content":"ok"}`)
	}
	for _, text := range sent {
		request.Messages = append(request.Messages, v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: text})
	}
	sources := `sources: [{` + factsSource + `, select: {all: true}}, {` + chatSource + `, select: {all: true}}]`
	w.applyAll(aliceWith(`items: [{key: a, json: '{"content":"a\u0085b","metadata":`+metadata+`}'}]`), chatWith(""))
	w.write(w.chat, request)
	w.Apply(viewOf("v", sources))
	w.awaitView("v", "Captured")
	w.Run("get", "views", "-o=yaml")

	v := w.openView(w.client, "v")
	for _, read := range []func(context.Context) (client.Capture, error){
		v.Capture, v.Published, func(context.Context) (client.Capture, error) { return client.DecodeCapture(w.inline(sources)) },
	} {
		captured, err := read(ctx)
		w.must(err)
		w.wantStrings([]string{captured.Entries[0].Content, string(captured.Entries[0].Metadata)}, "a\u0085b", metadata)
		prompt, err := captured.Prompt(v1alpha1.FormatOpenAIChat)
		w.must(err)
		var got []string
		for _, m := range prompt.Messages[1:] {
			got = append(got, string(m))
		}
		w.wantStrings(got, sent...)
		converted, err := captured.Prompt(v1alpha1.FormatAnthropic)
		w.must(err)
		requests.Check(t, "the capture", v1alpha1.FormatAnthropic, converted.Request(v1alpha1.FormatAnthropic))
	}

	found, err := w.client.Search(ctx, v1alpha1.KindTranscript, client.Ref{Namespace: w.namespace, Name: "chat"}, client.Query{Text: "ok", Limit: 2, Where: "self.role == 'tool'"})
	w.must(err)
	if len(found.Entries) != 2 || found.Entries[1].Score <= 0 || found.Entries[0].Ref.ID != w.head(w.chat).GetState().ID {
		t.Errorf("the search gave %+v, want two results without their calls", found.Entries)
	}
	_, err = w.client.Search(ctx, v1alpha1.KindMemories, client.Ref{Namespace: w.namespace, Name: "nobody"}, client.Query{Text: "ok"})
	w.wantError(err, client.ErrNotFound)
}

func TestRangePagesThroughMemoriesInTheOrderOfCreation(t *testing.T) {
	w := newViewWorld(t)
	w.Apply(aliceWith(""))
	// Items with keys have ids in no order.
	want := filler(251)
	request := creating(want...)
	for i := range request.Changes {
		request.Changes[i].Key = strconv.Itoa(i)
	}
	w.write(w.alice, request)
	page := func() (got []string) {
		for start := int64(0); start < 300; start += 100 {
			captured, err := w.client.Capture(t.Context(), w.namespace, selectingFacts(v1alpha1.Select{Range: &v1alpha1.SelectRange{Start: start, Count: 100}}))
			w.must(err)
			got = append(got, capturedContents(captured)...)
		}
		return got
	}
	w.wantStrings(page(), want...)

	w.changeKey(v1alpha1.ActionUpdate, "1", "updated")
	w.changeKey(v1alpha1.ActionDelete, "0", "")
	w.changeKey(v1alpha1.ActionCreate, "0", "again")
	w.wantStrings(page(), slices.Concat([]string{"updated"}, want[2:], []string{"again"})...)
}

func TestClosingAWindowClosesItsViews(t *testing.T) {
	w, ctx := newViewWorld(t), t.Context()
	w.applyAll(aliceWith("items: [{key: a, content: A}]"), viewOf("v", `sources: [{`+factsSource+`}], members: [{source: facts, key: a}]`))
	window, closeWindow := w.client.Window("turn-1")
	v := w.openView(window, "v")
	index, err := v.Index(ctx)
	w.must(err)
	closeWindow()

	failure := func(_ any, err error) error { return err }
	for _, err := range []error{
		v.Include(ctx), v.Exclude(ctx), v.Apply(ctx, index.Basis, nil),
		failure(v.Index(ctx)), failure(v.List(ctx, index.Basis, "facts")), failure(v.Capture(ctx)), failure(v.Published(ctx)),
		failure(window.Capture(ctx, w.namespace, selectingFacts(v1alpha1.Select{All: true}))),
		failure(window.Search(ctx, v1alpha1.KindMemories, client.Ref{Namespace: w.namespace, Name: "alice"}, client.Query{Text: "A"})),
	} {
		w.wantError(err, client.ErrClosed)
	}
	w.wantCapture(w.openView(w.client, "v"), "A")
}
