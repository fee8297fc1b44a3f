package client_test

import (
	"bytes"
	"encoding/json"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var longAgo = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

func TestAnETagGuardsItsItemAloneAndSurvivesAFold(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	first := try(m.Apply(ctx, []rawChange{{Action: client.Put, Key: "k", Value: rawValue{Content: "one"}, TTL: new(time.Hour), At: longAgo}})).must(t)
	read := try(m.ReadKey(ctx, "k")).must(t)
	wantEqual(t, []time.Time{read.At, read.ExpiresAt, first.Changes[0].ExpiresAt}, []time.Time{longAgo, read.CreatedAt.Add(time.Hour), read.ExpiresAt})
	try(m.Apply(ctx, creating("other"))).must(t)
	foldMemories(t, m.Ref())

	change := []rawChange{{Action: client.Put, Key: "k", Value: rawValue{Content: "two"}, IfMatch: read.ETag}}
	second := try(m.Apply(ctx, change)).must(t)
	wantEqual(t, []client.Action{first.Changes[0].Action, second.Changes[0].Action}, []client.Action{client.Create, client.Update})
	try(m.Apply(ctx, change)).fails(t, client.ErrBasisConflict)
	after := try(m.ReadKey(ctx, "k")).must(t)
	wantEqual(t, []time.Time{after.At, after.ExpiresAt}, []time.Time{after.UpdatedAt, read.ExpiresAt})
	hits := try(clientOf(t, env.Config()).Search(ctx, v1alpha1.KindMemories, m.Ref(), client.Query{Text: "two"})).must(t)
	wantEqual(t, hits.Entries[0].ETag, after.ETag)
}

func TestEveryReadSkipsWhatIsRetractedAndNoIndexIsUsedAgain(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	try(chat.Append(ctx, saying("a", "b", "c", "d"))).must(t)
	foldTranscript(t, chat.Ref())
	var replayed bool
	first := try(chat.RetractFixed(ctx, operation("rewind"), 2, client.ReportReplay(&replayed))).must(t)
	wantEqual(t, replayed, false)
	appended := try(chat.Append(ctx, saying("e"))).must(t)
	wantEqual(t, appended.Range.Start, 4)
	wantEqual(t, try(chat.RetractFixed(ctx, operation("rewind"), 2, client.ReportReplay(&replayed))).must(t), first)
	wantEqual(t, replayed, true)
	try(chat.Retract(ctx, 0, client.Expect(appended.Before))).fails(t, client.ErrBasisConflict)

	for range 2 {
		all := try(chat.Snapshot(ctx)).must(t)
		wantTexts(t, all, "a", "b", "e")
		wantTexts(t, try(all.Latest(ctx, 2)).must(t), "b", "e")
		wantEqual(t, try(try(all.Narrow(0, 4)).must(t).Last(ctx, v1alpha1.RoleUser)).must(t).Text, "b")
		try(chat.Get(ctx, 3)).fails(t, client.ErrTargetNotFound)
		try(chat.Redact(ctx, []client.Redaction{{Index: 3}})).fails(t, client.ErrTargetNotFound)
		wantEqual(t, try(chat.Verify(ctx)).must(t).Count, 3)
		foldTranscript(t, chat.Ref())
	}
}

func TestAWatchAndTheHistoryShowRedactionsAndRetractions(t *testing.T) {
	t.Parallel()
	ctx, chat := t.Context(), freshTranscript(t)
	try(chat.Append(ctx, saying("card 4111", "b", "c"))).must(t)
	next, stop := iter.Pull2(chat.Watch(ctx))
	defer stop()
	event := func() client.TranscriptEvent {
		e, err, _ := next()
		return try(e, err).must(t)
	}
	try(chat.Redact(ctx, try(event().Snapshot.Matching(ctx, "4111")).must(t))).must(t)
	try(chat.Retract(ctx, 1)).must(t)
	redacted, retracted := event(), event()
	wantEqual(t, redacted.Redacted, []int64{0})
	wantEqual(t, redacted.Replacements[0], try(chat.Get(ctx, 0)).must(t))
	wantEqual(t, redacted.Replacements[0].Message, client.Message{Role: v1alpha1.RoleUser, Content: "card [redacted]", Redacted: true})
	wantEqual(t, retracted.Retracted, client.RangeRef{ID: chat.Ref().ID, Start: 1, Count: 2})
	history := try(chat.History(ctx)).must(t)
	wantEqual(t, history[1].Spec.Indexes, []int64{0})
	wantEqual(t, history[2].Spec.Type, v1alpha1.RecordMessagesRetracted)
}

// livedIn returns entities that have used everything which needs the second format.
func livedIn(t *testing.T, c *client.Client) (*rawMemories, *client.Transcript) {
	ctx, ref := t.Context(), freshRef(t)
	settings := v1alpha1.Settings{
		TTLSecondsAfterLastWrite: new(int32(7200)), DeletionProtection: true,
		History: &v1alpha1.History{TTLSeconds: new(int32(3600)), MetadataFields: []string{"*"}},
	}
	const exact = `{"big":12345678901234567890123,"gone":null,"z":-0}`
	m := try(client.EnsureMemories[json.RawMessage](ctx, c, ref, v1alpha1.MemoriesSpec{Settings: settings})).must(t)
	try(m.ApplyFixed(ctx, operation("put"), []rawChange{
		{Action: client.Put, Key: "k", Value: rawValue{Content: "one", Metadata: []byte(exact)}, TTL: new(time.Hour), At: longAgo},
		{Action: client.Create, Value: rawValue{Content: "two"}, TTL: new(2 * time.Hour)},
	})).must(t)
	chat := try(client.EnsureTranscript(ctx, c, ref, v1alpha1.TranscriptSpec{Settings: settings})).must(t)
	try(chat.Append(ctx, append([]client.Message{{Role: v1alpha1.RoleUser, Content: "a", At: &metav1.Time{Time: longAgo}, Metadata: exact}}, saying("b", "c")...))).must(t)
	try(chat.RedactFixed(ctx, operation("redact"), []client.Redaction{{Index: 1}})).must(t)
	try(chat.RetractFixed(ctx, operation("retract"), 2)).must(t)
	try(chat.Append(ctx, saying("d", "e"))).must(t)
	try(chat.StartSegment(ctx, 3)).must(t)
	try(chat.Retract(ctx, 4)).must(t)
	return m, chat
}

func TestAnExportOfTheSecondFormatRestoresToTheSameBytes(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), clientOf(t, env.Config())
	m, chat := livedIn(t, c)
	var before, after [2]bytes.Buffer
	try(m.Export(ctx, &before[0])).must(t)
	try(chat.Export(ctx, &before[1])).must(t)
	ref := freshRef(t)
	for i := range before {
		try(c.Restore(ctx, ref, bytes.NewReader(before[i].Bytes()))).must(t)
	}
	try(memoriesAt(t, c, ref).Export(ctx, &after[0])).must(t)
	restored := transcriptAt(t, c, ref)
	try(restored.Export(ctx, &after[1])).must(t)
	for i := range before {
		wantEqual(t, after[i].String(), before[i].String())
		wantEqual(t, strings.HasPrefix(after[i].String(), `{"version":3,`), true)
	}
	try(restored.RetractFixed(ctx, operation("retract"), 2)).must(t)
	wantEqual(t, try(restored.Append(ctx, saying("f"))).must(t).Range.Start, 5)
	wantTexts(t, try(restored.Snapshot(ctx)).must(t), "a", "[redacted]", "d", "f")
}

func TestAForkHasTheContentLabelsAndSettingsAndNothingShared(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), clientOf(t, env.Config())
	m, chat := livedIn(t, c.WithLabels(map[string]string{"user": "zoe"}))
	forked, forkedChat := try(m.Fork(ctx, "fork")).must(t), try(chat.Fork(ctx, "fork")).must(t)
	try(chat.Fork(ctx, "fork")).fails(t, client.ErrExists)
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		both := try(c.List(ctx, kind, m.Ref().Namespace, "user=zoe")).must(t)
		wantEqual(t, both[1].Settings, both[0].Settings)
		wantEqual(t, both[1].Ref.ID == both[0].Ref.ID, false)
	}
	original, copied := try(m.ReadKey(ctx, "k")).must(t), try(forked.ReadKey(ctx, "k")).must(t)
	wantEqual(t, copied.Value, original.Value)
	wantEqual(t, copied.At, longAgo)
	wantEqual(t, copied.ExpiresAt.Sub(original.ExpiresAt).Abs() < time.Minute, true)
	wantEqual(t, try(forkedChat.Get(ctx, 0)).must(t).Message, try(chat.Get(ctx, 0)).must(t).Message)
	wantTexts(t, try(forkedChat.ActiveSegment(ctx)).must(t), "d")

	try(chat.Retract(ctx, 0)).must(t)
	wantTexts(t, try(forkedChat.Snapshot(ctx)).must(t), "a", "[redacted]", "d")
}

func TestAFailedForkLeavesNothing(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), startFaultyProxy(t)
	chat := transcriptAt(t, p.client, freshRef(t))
	try(chat.Append(ctx, slices.Repeat(saying("x"), 3))).must(t)
	p.faults <- func(w http.ResponseWriter, _ func(http.ResponseWriter)) { w.WriteHeader(http.StatusBadGateway) }
	if _, err := chat.Fork(ctx, "fork"); err == nil {
		t.Fatal("the fork succeeded")
	}
	wantEqual(t, len(try(p.client.List(ctx, v1alpha1.KindTranscript, chat.Ref().Namespace, "")).must(t)), 1)
}
