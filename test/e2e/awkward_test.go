package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sort"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// Some layer between a request and etcd escapes each of these characters, or counts it as more than one byte.
// Only those of the first list may stand in a key, a reason or an operation.
var (
	awkwardInNames = []rune{'\\', '"', '<', '\u2028', '😀'}
	awkwardInText  = append([]rune{'\x7f', '\u0085', '\ufffe', '\x01', '\n'}, awkwardInNames...)
)

// awkwardText is a recipe for text of any length.
type awkwardText struct {
	// Runes are drawn from evenly, so one that is listed twice comes twice as often.
	Runes []rune
	// Noise is the percentage of random printable characters, which no compression can remove.
	Noise int
}

func awkwardTexts(runes []rune) *rapid.Generator[awkwardText] {
	return rapid.Custom(func(t *rapid.T) awkwardText {
		return awkwardText{
			Runes: rapid.SliceOfN(rapid.SampledFrom(runes), 1, 3).Draw(t, "runes"),
			Noise: rapid.SampledFrom([]int{0, 30, 75}).Draw(t, "noise"),
		}
	})
}

// of returns text that is not blank and has about this many bytes, but no more.
func (a awkwardText) of(bytes int) string {
	random := rand.New(rand.NewPCG(1, 1))
	text := []byte("x")
	for {
		r := a.Runes[random.IntN(len(a.Runes))]
		if random.IntN(100) < a.Noise {
			r = '!' + random.Int32N('~'-'!')
		}
		if len(text)+len(string(r)) > bytes {
			return string(text)
		}
		text = append(text, string(r)...)
	}
}

func jsonText(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

func chatMessage(text string) v1alpha1.Request {
	message := jsonText(map[string]string{"role": "user", "content": text})
	return v1alpha1.Request{Messages: []v1alpha1.Message{{Format: v1alpha1.FormatOpenAIChat, JSON: message}}}
}

// awkwardPlaces make a request whose size grows with its first argument.
var awkwardPlaces = []struct {
	name    string
	request func(size int, text, names awkwardText) v1alpha1.Request
}{
	{"a provider's message", func(size int, text, _ awkwardText) v1alpha1.Request { return chatMessage(text.of(size)) }},
	{"content", func(size int, text, _ awkwardText) v1alpha1.Request { return creating(text.of(size)) }},
	{"a plain message", func(size int, text, _ awkwardText) v1alpha1.Request {
		return v1alpha1.Request{Messages: []v1alpha1.Message{{Role: v1alpha1.RoleUser, Content: text.of(size)}}}
	}},
	{"metadata", func(size int, text, names awkwardText) v1alpha1.Request {
		request := creating("Shown with its metadata.")
		request.Changes[0].Value.Metadata = v1alpha1.JSON(jsonText(map[string]any{"shown": text.of(size), names.of(200): nil}))
		return request
	}},
	{"keys and reasons", func(size int, text, names awkwardText) v1alpha1.Request {
		var request v1alpha1.Request
		content, key, reason := text.of(2000), names.of(249), names.of(4096)
		for i := range size / 6400 {
			request.Changes = append(request.Changes, v1alpha1.Change{
				Action: v1alpha1.ActionCreate, Key: fmt.Sprint(key, i), Reason: reason, Value: &v1alpha1.Value{Content: content},
			})
		}
		return request
	}},
	{"a long receipt", func(size int, text, _ awkwardText) v1alpha1.Request {
		contents, content := make([]string, min(size/60, journal.MaxBatch)), text.of(30)
		for i := range contents {
			contents[i] = content
		}
		return creating(contents...)
	}},
}

func TestAMessageThatEscapingMakesLargerThanEtcdTakesIsFoldedAndRestored(t *testing.T) {
	w := newWorld(t)
	w.Apply(chatWith(""))
	request := chatMessage(strings.Repeat("\x7f", 174_750))
	w.write(w.chat, request)
	w.wantWhole(w.chat)
	w.write(w.chat, chatMessage("Still there?"))
	if got := w.messages(); len(got) != 2 || got[0].JSON != strings.ReplaceAll(request.Messages[0].JSON, "\x7f", `\u007f`) {
		t.Errorf("the %d messages start with %.80q", len(got), got[0].JSON)
	}
}

func TestTheLargestAcceptedWriteOfAwkwardTextIsKeptWhole(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, seed := range []int{0, 1} {
		checkLargestWrite(t, seed, awkwardText{Runes: []rune{'\x7f', '\x7f', '\\'}, Noise: 30 * (1 - seed)})
	}
}

func TestLongTheLargestAcceptedWriteOfAnyAwkwardTextIsKeptWhole(t *testing.T) {
	testenv.Long(t)
	for seed := range 8 * len(awkwardPlaces) {
		checkLargestWrite(t, seed, awkwardTexts(awkwardInText).Example(seed))
	}
}

// checkLargestWrite makes a fixed request as large as admission accepts, to within a twentieth.
func checkLargestWrite(t *testing.T, seed int, text awkwardText) {
	place, names := awkwardPlaces[seed%len(awkwardPlaces)], awkwardTexts(awkwardInNames).Example(seed)
	t.Run(fmt.Sprintf("%s of %+q with %d%% noise", place.name, text.Runes, text.Noise), func(t *testing.T) {
		w := serialWorld(t)
		ofSize := func(size int) []v1alpha1.Request {
			request := place.request(size, text, names)
			request.Operation = &v1alpha1.Operation{ContextID: names.of(253), Position: names.of(253)}
			request.Origin = &v1alpha1.Origin{ContextID: names.of(253)}
			return []v1alpha1.Request{request}
		}
		ref, manifest := w.alice, aliceWith(`history: {metadataFields: [shown]}`)
		if len(ofSize(1)[0].Messages) > 0 {
			ref, manifest = w.chat, chatWith("")
		}
		w.Apply(manifest)

		const step = 512
		size := step * (sort.Search(journal.MaxRequestBytes/step, func(steps int) bool {
			encoded, err := json.Marshal(ofSize(steps * step))
			return err != nil || len(encoded) > journal.MaxRequestBytes
		}) - 1)
		for ; ; size -= size / 20 {
			_, err := w.store.Patch(t.Context(), ref, "", ofSize(size))
			if err == nil {
				break
			}
			if !refusal.Is(err, v1alpha1.ReasonTooLarge) {
				t.Fatalf("a size of %d is neither stored nor TooLarge: %.300v", size, err)
			}
		}
		w.wantWhole(ref)
	})
}

// wantWhole checks that the entity's last commit is recorded and folded, and that its export restores to the same content.
func (w *world) wantWhole(ref storage.Ref) {
	w.t.Helper()
	head := w.settle(ref)
	w.Run("get", "record", naming.RecordName(naming.Subject(head), head.GetState().Sequence))
	c, err := client.New(env.Config())
	if err != nil {
		w.t.Fatal(err)
	}
	original, twin := client.Ref{Namespace: w.namespace, Name: ref.Name}, client.Ref{Namespace: env.Namespace(w.t), Name: ref.Name}
	before, err := w.exportOf(c, ref.Kind, original)
	if err == nil {
		_, err = c.Restore(w.t.Context(), twin, strings.NewReader(before))
	}
	after, exportErr := w.exportOf(c, ref.Kind, twin)
	if err := errors.Join(err, exportErr); err != nil || after != before {
		w.t.Fatalf("an export of %d bytes came back as %d bytes: %.300v", len(before), len(after), err)
	}
}

func (w *world) exportOf(c *client.Client, kind v1alpha1.EntityKind, ref client.Ref) (string, error) {
	var export strings.Builder
	if kind == v1alpha1.KindTranscript {
		chat, err := client.OpenTranscript(w.t.Context(), c, ref)
		if err == nil {
			_, err = chat.Export(w.t.Context(), &export)
		}
		return export.String(), err
	}
	m, err := client.OpenMemories[json.RawMessage](w.t.Context(), c, ref)
	if err == nil {
		_, err = m.Export(w.t.Context(), &export)
	}
	return export.String(), err
}
