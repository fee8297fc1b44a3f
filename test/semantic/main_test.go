// Package semantic_test tries search by meaning on a real API server, with a mock for the embedder.
// The tests share that mock and make it misbehave, so they run one at a time.
package semantic_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var (
	env  testenv.Env
	mock *embedmock.Server
)

const (
	allergy = "Is allergic to peanuts."
	snacks  = "what snacks can I have?"
)

func TestMain(m *testing.M) {
	mock = embedmock.Start()
	defer mock.Close()
	env.Main(m, func(o *testenv.Options) {
		e := &o.Manager.Embedder
		e.URL, e.Model, e.MinSimilarity, e.QueryTimeout = mock.URL, "first", 0.3, time.Second
		o.Manager.PageGrace = 2 * time.Second
	})
}

// site is a namespace with one entity, which is deleted at the end so that no later test has it embedded again.
type site struct {
	*testing.T
	client *client.Client
	store  *storage.Store
	ref    storage.Ref
	// earlier is the number of the calls that the mock got before the test.
	earlier int

	memories   *client.Memories[any]
	transcript *client.Transcript
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newSite(t *testing.T, kind v1alpha1.EntityKind, settings v1alpha1.Settings) *site {
	s := &site{T: t, client: must(client.New(env.Config())), store: storage.New(testenv.API(t, env.Config()), 1<<20)}
	s.ref, s.earlier = storage.Ref{Kind: kind, Namespace: env.Namespace(t), Name: "zoe"}, len(mock.Calls())
	if kind == v1alpha1.KindMemories {
		s.memories = must(client.EnsureMemories[any](t.Context(), s.client, s.entity(), v1alpha1.MemoriesSpec{Settings: settings}))
	} else {
		s.transcript = must(client.EnsureTranscript(t.Context(), s.client, s.entity(), v1alpha1.TranscriptSpec{Settings: settings}))
	}
	t.Cleanup(func() {
		if err := s.client.Delete(context.WithoutCancel(t.Context()), kind, s.entity()); err != nil {
			t.Error(err)
		}
		mock.Behave(embedmock.Behaviour{})
	})
	return s
}

func semantic() v1alpha1.Settings {
	return v1alpha1.Settings{Search: &v1alpha1.SearchSettings{Semantic: true}}
}

func (s *site) entity() client.Ref { return client.Ref{Namespace: s.ref.Namespace, Name: s.ref.Name} }

func (s *site) patchSpec(spec string) {
	s.Helper()
	env.Kubectl(s, s.ref.Namespace).Run("patch", s.ref.Kind.Resource(), s.ref.Name, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

// write adds a message, or an item with its position as its key, for each text.
func (s *site) write(texts ...string) {
	s.Helper()
	var messages []client.Message
	var changes []client.Change[any]
	next := s.head().GetState().Sequence
	for i, text := range texts {
		messages = append(messages, client.Message{Role: v1alpha1.RoleUser, Content: text})
		changes = append(changes, client.Change[any]{Action: client.Create, Key: fmt.Sprint(next + int64(i)), Value: client.Value[any]{Content: text}})
	}
	if s.memories != nil {
		must(s.memories.Apply(s.Context(), changes))
	} else {
		must(s.transcript.Append(s.Context(), messages))
	}
}

func (s *site) change(action client.Action, key, content string) {
	s.Helper()
	must(s.memories.Apply(s.Context(), []client.Change[any]{{Action: action, Key: key, Value: client.Value[any]{Content: content}}}))
}

// others returns texts that have nothing to do with any query.
func others(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf("Valve v%d lies on shelf s%d.", i, i%7))
	}
	return texts
}

func (s *site) head() v1alpha1.Head { return must(s.store.Head(s.Context(), s.ref)) }

func (s *site) search(text string) client.Capture {
	s.Helper()
	return must(s.client.Search(s.Context(), s.ref.Kind, s.entity(), client.Query{Text: text}))
}

// describe lists the contents of the hits, and then the reasons of the notes.
func describe(found client.Capture) string {
	var parts []string
	for _, entry := range found.Entries {
		parts = append(parts, entry.Content)
	}
	for _, note := range found.WordsOnly {
		parts = append(parts, fmt.Sprintf("(%s %d)", note.Reason, note.Count))
	}
	return strings.Join(parts, " ")
}

func (s *site) wantFound(query, want string) {
	s.Helper()
	if got := describe(s.search(query)); got != want {
		s.Errorf("%s: got %.300q, want %q", query, got, want)
	}
}

func (s *site) awaitFound(query, want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if got := describe(s.search(query)); got != want {
			return fmt.Errorf("%s: got %.300q, want %q", query, got, want)
		}
		return nil
	})
}

// awaitReason waits for a reason of the condition Embedded, with some words in its message. Empty means no condition.
func (s *site) awaitReason(reason string, words ...string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		c := meta.FindStatusCondition(s.head().GetStatus().Conditions, v1alpha1.ConditionEmbedded)
		lacks := func(word string) bool { return !strings.Contains(c.Message, word) }
		if c == nil && reason != "" || c != nil && (c.Reason != reason || slices.ContainsFunc(words, lacks)) {
			return fmt.Errorf("the condition is %v, want %s with %q", c, reason, words)
		}
		return nil
	})
}

func (s *site) awaitVectors() {
	s.Helper()
	testenv.Eventually(s, func() error {
		if state := s.head().GetState(); state.Vectors == nil || journal.AwaitsVectors(state) {
			return fmt.Errorf("the vectors are at %+v, and the entity at %d", state.Vectors, state.Sequence)
		}
		return nil
	})
	s.awaitReason("Embedding")
}

// embedded counts how often the mock has answered with a vector for each input, since the test began.
func (s *site) embedded() map[string]int {
	counts := map[string]int{}
	for _, call := range mock.Calls()[s.earlier:] {
		for _, input := range call.Inputs {
			if call.Answered {
				counts[input]++
			}
		}
	}
	return counts
}

// awaitCall waits until the mock has been sent a text.
func (s *site) awaitCall(text string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if !slices.ContainsFunc(mock.Calls()[s.earlier:], func(c embedmock.Call) bool { return slices.Contains(c.Inputs, text) }) {
			return fmt.Errorf("%q has not been sent", text)
		}
		return nil
	})
}

// wantOwnVectors checks that each short text has the vector that the model gives it.
func (s *site) wantOwnVectors(model string, dimensions int) {
	s.Helper()
	testenv.Within(s, 10*time.Second, func() error { // It starts again if a sweep takes a Page away.
		snapshot := s.store.Snapshot(s.head())
		for text, err := range snapshot.Texts(s.Context(), snapshot.AllTexts(), true) {
			if err != nil {
				return err
			}
			var numbers []float64
			if err := json.Unmarshal(must(json.Marshal(embedmock.Embed(model, text.Content, dimensions))), &numbers); err != nil {
				return err
			}
			want, _ := vector.Quantize(numbers)
			if e := text.Embedding; len(text.Content) < 90 &&
				(e == nil || e.Space().Dimensions != want.Dimensions() || e.Parts[0].Cosine(want) < 0.9999) {
				s.Fatalf("%q does not have its own vector", text.Content)
			}
		}
		return nil
	})
}

// holdsVectorOf reports whether any Page, in use or not, has a vector of a text.
func (s *site) holdsVectorOf(text string) bool {
	for _, data := range env.Pages(s, s.ref.Namespace) {
		if strings.Contains(data, `"text":"`+vector.DigestOf(text).String()) {
			return true
		}
	}
	return false
}

func (s *site) awaitNoVectorOf(texts ...string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if i := slices.IndexFunc(texts, s.holdsVectorOf); i >= 0 {
			return fmt.Errorf("a Page holds the vector of %q", texts[i])
		}
		return nil
	})
}
