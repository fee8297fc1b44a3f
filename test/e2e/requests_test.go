package e2e_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func TestAStaleBasisIsAConflict(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	stale := w.settle(w.alice)
	w.write(w.alice, creating("first"))

	w.wantRefusal(w.patch(w.alice, fmt.Sprintf(`{"expected":{"id":%q,"sequence":0}}`, stale.GetState().ID)), "BasisConflict", "is at sequence 1, not 0")
	if _, err := w.store.Patch(t.Context(), w.alice, stale.GetResourceVersion(), []v1alpha1.Request{creating("second")}); !apierrors.IsConflict(err) {
		t.Errorf("a stale resourceVersion gave %v", err)
	}
	w.wantContents("first")
}

func TestARefusalNamesItsRequestAndStoresNothing(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	const good = `{"changes":[{"action":"create","value":{"content":"good"}}]},`
	for request, want := range map[string]string{
		`{"changes":[{"action":"create","value":{"content":"\n"}}]}`:                              "requests[1].changes[0].value.content: must not be blank",
		`{"changes":[{"action":"delete","key":"pmup"}]}`:                                          `TargetNotFound: requests[1].changes[0].key: no item with key "pmup"`,
		`{"expcted":{"id":"x"}}`:                                                                  "requests[1].expcted: is not a known field",
		`{"changes":[{"action":"create","value":{"content":"x","metdata":1}}]}`:                   "requests[1].changes[0].value.metdata",
		`{"changes":[{"action":"create","value":{"content":"x","metadata":1e30}}]}`:               "may have rounded a number",
		`{"messages":[{"role":"user","content":"x"}]}`:                                            "a Memories takes changes",
		`{"manager":{"user":"someone"}}`:                                                          "requests[1].manager: is for Mnemo's manager alone",
		`{"changes":[{"action":"create","value":{"content":"x","metadata":` + nested(65) + `}}]}`: "deeper than 64",
	} {
		w.wantRefusal(w.patch(w.alice, good+request), want)
	}
	w.wantContents()
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestAWriteWithoutEffectLeavesTheHeadAlone(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	// The same field manager then owns a field of spec, and has a time that could move.
	w.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"history":{"limit":50}}}`)
	const fixed = `{"operation":{"contextId":"run","position":"1"},"changes":[{"action":"create","key":"k","value":{"content":"x"}}]}`
	if err := w.patch(w.alice, fixed); err != nil {
		t.Fatal(err)
	}
	before := w.settle(w.alice).GetResourceVersion()
	for _, request := range []string{fixed, ``, `{}`, `{"changes":[{"action":"update","key":"k","value":{"content":"x"},"reason":"new"}]}`} {
		if err := w.patch(w.alice, request); err != nil || w.head(w.alice).GetResourceVersion() != before {
			t.Errorf("%s gave %v, or wrote", request, err)
		}
	}
}

func TestIndependentWritersLoseNothing(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	once := creating("once")
	once.Operation = &v1alpha1.Operation{ContextID: "run", Position: "1"}
	var writers sync.WaitGroup
	for _, content := range filler(10) {
		writers.Go(func() {
			if _, err := w.store.Patch(t.Context(), w.alice, "", []v1alpha1.Request{creating(content), once}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := len(w.items()); got != 11 {
		t.Errorf("there are %d items, want 11", got)
	}
}

func TestEachLimitIsRefusedAndTheNextWriteWorks(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith(""))
	// Each < is six bytes to the API server.
	w.wantRefusal(w.patch(w.alice, `{"changes":[{"action":"create","value":{"content":"`+strings.Repeat("<", 90_000)+`"}}]}`),
		"TooLarge", "are 540058 bytes", "524288")
	w.wantRefusal(w.tryApply(aliceWith(`items: [{key: k, content: `+strings.Repeat("x", 270_000)+`}]`), "--server-side"), "TooLarge", "spec", "262144")

	tiny := slices.Repeat([]string{"x"}, 3700)
	for _, requests := range [][]v1alpha1.Request{
		{creating(append(tiny, tiny...)...)},
		make([]v1alpha1.Request, 1025),
	} {
		if _, err := w.store.Patch(t.Context(), w.alice, "", requests); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
			t.Errorf("got %v, want TooLarge", err)
		}
	}
	w.Run("annotate", "memories", "alice", "a="+strings.Repeat("<", 120_000))
	_, err := w.store.Patch(t.Context(), w.alice, "", []v1alpha1.Request{creating(tiny...), creating(tiny...)})
	if refused, ok := errors.AsType[*refusal.Error](err); !ok || !strings.Contains(refused.Message, "the limit is 1310720") {
		t.Errorf("a write that overfills the head gave %v", err)
	}
	w.Run("annotate", "memories", "alice", "a-")

	// Quotes double in a request, and double again in a Page.
	largest := strings.Repeat(`"`, 262_000)
	w.write(w.alice, creating(largest))
	w.settle(w.alice)
	w.wantContents(largest)
}

var awkwardValues = []struct{ content, metadata string }{
	{"plain", `{"tags":["nuts, bolts","a|b"],"ref":1234567890123456789,"gone":null}`},
	{"absent", ``},
	{"null", `null`},
	{"empty", `{}`},
	{"numbers", `[-0,0,1.0,1.10,1e3,123456789012345678901234567890,9007199254740993]`},
	{"safe numbers", `[0.1,1e-7,-5,9007199254740992]`},
	{"keys", `{"<<":{"a":1},"y":"no","":"~","` + strings.Repeat("k", 1100) + `":1}`},
	{"yaml words", `{"y":"no","":"~","on":"010","t":"2001-01-01","0x1":"1_000"}`},
	{" \tspace\r\n# comment \n\n", `"  <&> "`},
	{"\x00\x1b[31m\u2028 x \u2029😀\ufffd", `"\u0000"`},
	{"\x7f\u0085\u009f\ufeff\ufffe\uffff", `{"\u007f":"\u0085"}`},
}

func TestValuesSurviveEveryPath(t *testing.T) {
	w := newWorld(t)
	var want []value.Value
	var declared []v1alpha1.DeclaredItem
	for i, awkward := range awkwardValues {
		v, err := value.New(awkward.content, []byte(awkward.metadata))
		if err != nil {
			t.Fatal(err)
		}
		want, declared = append(want, v), append(declared, v1alpha1.DeclaredItem{Key: fmt.Sprint(i), Value: v.Encode()})
	}
	check := func(path string) {
		t.Helper()
		for i, item := range w.items()[:len(want)] {
			if !item.Value.Equal(want[i]) {
				t.Errorf("%s: got %q, want %q", path, item.Value, want[i])
			}
		}
	}
	manifest := func(items ...v1alpha1.DeclaredItem) string {
		return fmt.Sprintf(`{"apiVersion":"mnemo.dev/v1alpha1","kind":"Memories","metadata":{"name":"alice"},"spec":{"items":%s}}`, value.Marshal(items))
	}
	w.Apply(manifest(declared...))
	check("client-side create")
	w.Apply(manifest(append(declared, v1alpha1.DeclaredItem{Key: "more", Value: v1alpha1.Value{Content: "more"}})...))
	check("client-side update")
	w.Apply(manifest(declared...), "--server-side", "--force-conflicts")
	check("server-side apply")
	w.settle(w.alice)
	w.Pipe(w.Run("get", "memories", "alice", "-o", "yaml"), "replace", "-f", "-")
	check("a round trip through YAML, and Pages")
	if got := w.head(w.alice).GetState().Sequence; got != int64(len(want))+2 {
		t.Errorf("the sequence is %d: a path changed a value", got)
	}
	w.Run("get", "mnemo", "-o", "yaml")
}

func TestAPlainValueThatKubectlWouldAlterIsRefusedInAManifest(t *testing.T) {
	w := newWorld(t)
	for _, metadata := range []string{`{gone: null}`, `{ref: 1234567890123456789}`} {
		for _, flags := range applyModes {
			w.wantRefusal(w.tryApply(aliceWith(`items: [{key: k, content: x, metadata: `+metadata+`}]`), flags...), "spec.items[0]", "write the value as text")
		}
	}
	// A JSON Patch is exact, so a request may have both.
	w.Apply(aliceWith(""))
	const metadata = `{"gone":null,"ref":1234567890123456789}`
	if err := w.patch(w.alice, `{"changes":[{"action":"create","value":{"content":"x","metadata":`+metadata+`}},
		{"action":"create","value":{"content":"x","metadata":null}}]}`); err != nil {
		t.Fatal(err)
	}
	if items := w.items(); string(items[0].Value.Metadata) != metadata || string(items[1].Value.Metadata) != "null" {
		t.Errorf("got %s and %s", items[0].Value.Metadata, items[1].Value.Metadata)
	}
}
