package client_test

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestValuesComeBackExactlyFromTheJournalAndFromPages(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	want := []rawValue{{Content: "  none \r\n"}, {Content: "\x00\x7f\u0085\u2028\ufffe<&>仓库\ufffd"}}
	for _, metadata := range []string{
		`null`, `{}`, `[]`, `0`, `-0`, `1.0`, `1.10`, `1e400`, `false`, `""`, `123456789012345678901234567890`,
		`{"gone":null,"ref":1234567890123456789,"tags":["nuts, bolts","a|b","<b>"]}`, `{"html":"<&>"}`,
	} {
		want = append(want, rawValue{Content: "x", Metadata: json.RawMessage(metadata)})
	}
	var changes []rawChange
	for _, v := range want {
		changes = append(changes, rawChange{Action: client.Create, Value: v})
	}
	for i, change := range try(m.Apply(ctx, changes)).must(t).Changes {
		wantEqual(t, change.Value, want[i])
	}
	for range 2 {
		var got []rawValue
		for v, err := range m.Values(ctx) {
			got = append(got, try(v, err).must(t))
		}
		wantEqual(t, got, want)
		foldMemories(t, m.Ref())
	}
}

// roundTrip stores metadata of a Go type, and returns it as JSON and as that type again.
func roundTrip[M any](t *testing.T, raw *rawMemories, metadata M) (string, M) {
	t.Helper()
	typed := try(client.OpenMemories[M](t.Context(), clientOf(t, env.Config()), raw.Ref())).must(t)
	change := client.Change[M]{Action: client.Create, Value: client.Value[M]{Content: "x", Metadata: metadata}}
	id := try(typed.Apply(t.Context(), []client.Change[M]{change})).must(t).Changes[0].ID
	return string(try(raw.Read(t.Context(), id)).must(t).Metadata), try(typed.Read(t.Context(), id)).must(t).Metadata
}

func TestTypedMetadataIsExact(t *testing.T) {
	t.Parallel()
	type part struct {
		Ref    uint64          `json:"ref"`
		Offset float64         `json:"offset"`
		Gone   *string         `json:"gone"`
		Note   string          `json:"note,omitempty"`
		Seen   time.Time       `json:"seen"`
		Extra  json.RawMessage `json:"extra"`
	}
	m := freshMemories(t)
	sent := part{Ref: math.MaxUint64, Offset: math.Copysign(0, -1), Seen: time.Unix(0, 1).UTC(), Extra: json.RawMessage(`[1.0,-0]`)}
	text, back := roundTrip(t, m, sent)
	wantEqual(t, text, `{"extra":[1.0,-0],"gone":null,"offset":-0,"ref":18446744073709551615,"seen":"1970-01-01T00:00:00.000000001Z"}`)
	wantEqual(t, back, sent)
	wantEqual(t, math.Signbit(back.Offset), true)

	open := map[string]any{"big": json.Number("123456789012345678901234567890"), "zero": json.Number("-0"), "gone": nil}
	text, again := roundTrip(t, m, open)
	wantEqual(t, text, `{"big":123456789012345678901234567890,"gone":null,"zero":-0}`)
	wantEqual(t, again, open)

	text, _ = roundTrip(t, m, map[string]any{})
	wantEqual(t, text, `{}`)
	text, _ = roundTrip(t, m, 0)
	wantEqual(t, text, `0`)
	text, none := roundTrip[*part](t, m, nil)
	wantEqual(t, text, ``)
	wantEqual(t, none, nil)

	err := try(try(client.OpenMemories[part](t.Context(), clientOf(t, env.Config()), m.Ref())).must(t).Snapshot(t.Context())).err
	if err == nil || !strings.Contains(err.Error(), "does not fit") {
		t.Errorf("reading the number 0 as a struct: %v", err)
	}
}

func TestWhatCannotBeStoredExactlyIsRefusedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	ctx, p, ref := t.Context(), startFaultyProxy(t), freshRef(t)
	m := try(client.EnsureMemories[any](ctx, p.client, ref, v1alpha1.MemoriesSpec{})).must(t)
	cycle := map[string]any{}
	cycle["self"] = cycle
	for _, change := range []client.Change[any]{
		{Value: client.Value[any]{Content: "caf\xe9"}},
		{Value: client.Value[any]{Content: "x"}, Reason: "caf\xe9"},
		{Value: client.Value[any]{Content: "x"}, Key: "caf\xe9"},
		{Value: client.Value[any]{Content: "x", Metadata: []string{"caf\xe9"}}},
		{Value: client.Value[any]{Content: "x", Metadata: map[string]int{"caf\xe9": 1}}},
		{Value: client.Value[any]{Content: "x", Metadata: math.NaN()}},
		{Value: client.Value[any]{Content: "x", Metadata: cycle}},
		{Value: client.Value[any]{Content: "x", Metadata: json.Number("1,2")}},
		{Value: client.Value[any]{Content: "x", Metadata: json.RawMessage(`{"a":1,"a":2}`)}},
		{Value: client.Value[any]{Content: "x", Metadata: []json.RawMessage{[]byte(`"\ud800"`)}}},
	} {
		change.Action = client.Create
		try(m.Apply(ctx, []client.Change[any]{change})).fails(t, client.ErrInvalid)
	}
	deep := client.Value[any]{Content: "x", Metadata: json.RawMessage(strings.Repeat("[", 65) + strings.Repeat("]", 65))}
	try(m.Apply(ctx, []client.Change[any]{{Action: client.Create, Value: deep}})).fails(t, client.ErrTooLarge)
	try(client.EnsureTranscript(ctx, p.client, ref, v1alpha1.TranscriptSpec{Messages: saying("caf\xe9")})).fails(t, client.ErrInvalid)
	try(transcriptAt(t, p.client, ref).Append(ctx, saying("caf\xe9"))).fails(t, client.ErrInvalid)
	wantEqual(t, p.patches.Load(), 0)
}

func TestChangingAnInputOrAResultChangesNothingStored(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	input := json.RawMessage(`{"n":1}`)
	applied := try(m.Apply(ctx, []rawChange{{Action: client.Create, Key: "k", Value: rawValue{Content: "x", Metadata: input}}})).must(t)
	input[5] = '2'
	wantEqual(t, string(applied.Changes[0].Value.Metadata), `{"n":1}`)
	foldMemories(t, m.Ref())
	try(m.ReadKey(ctx, "k")).must(t).Metadata[5] = '3'
	wantEqual(t, string(try(m.ReadKey(ctx, "k")).must(t).Metadata), `{"n":1}`)
}

func TestAnOversizeWriteIsRefusedAtOnceAndOneAtTheLimitCommits(t *testing.T) {
	t.Parallel()
	const limit = 512 << 10
	ctx, p := t.Context(), startFaultyProxy(t)
	chat := transcriptAt(t, p.client, freshRef(t))
	text := strings.Repeat("<", 80_000) + strings.Repeat("x", 50_000) // The API server writes < in six bytes.
	err := try(chat.Append(ctx, saying(text))).failure(t, client.ErrTooLarge)
	figures := regexp.MustCompile(`(\d+) bytes; the limit for one write is 524288`).FindStringSubmatch(err.Error())
	if figures == nil {
		t.Fatalf("%v lacks the size or the limit", err)
	}
	fits := len(text) - (try(strconv.Atoi(figures[1])).must(t) - limit)
	try(chat.Append(ctx, saying(text[:fits+1]))).fails(t, client.ErrTooLarge)
	wantEqual(t, p.patches.Load(), 0)

	try(chat.Append(ctx, saying(text[:fits]))).must(t)
	try(chat.Append(ctx, saying("next"))).must(t)
	wantTexts(t, try(chat.Snapshot(ctx)).must(t), text[:fits], "next")
}
