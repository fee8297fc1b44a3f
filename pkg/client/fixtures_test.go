package client_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

type (
	rawMemories = client.Memories[json.RawMessage]
	rawChange   = client.Change[json.RawMessage]
	rawValue    = client.Value[json.RawMessage]
	rawApplied  = client.Applied[json.RawMessage]
)

// result holds what a call returned, so that a test can demand success in the same line.
type result[T any] struct {
	value T
	err   error
}

func try[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) must(t testing.TB) T {
	t.Helper()
	if r.err != nil {
		t.Fatal(r.err)
	}
	return r.value
}

func (r result[T]) fails(t testing.TB, want error) {
	t.Helper()
	wantError(t, r.err, want)
}

// failure is fails for a test that goes on to look at the error.
func (r result[T]) failure(t testing.TB, want error) error {
	t.Helper()
	r.fails(t, want)
	return r.err
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
	if !errors.Is(want, client.ErrUncertain) && errors.Is(err, client.ErrUncertain) {
		t.Fatalf("the outcome should be definite: %v", err)
	}
}

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// clientOf stands for one process: it shares no cache and no patches with another.
func clientOf(t testing.TB, config *rest.Config) *client.Client {
	t.Helper()
	return try(client.New(config)).must(t)
}

func freshRef(t testing.TB) client.Ref { return client.Ref{Namespace: env.Namespace(t), Name: "alice"} }

func freshMemories(t testing.TB) *rawMemories {
	t.Helper()
	return memoriesAt(t, clientOf(t, env.Config()), freshRef(t))
}

func memoriesAt(t testing.TB, c *client.Client, ref client.Ref) *rawMemories {
	t.Helper()
	return try(client.EnsureMemories[json.RawMessage](t.Context(), c, ref, v1alpha1.MemoriesSpec{})).must(t)
}

func freshTranscript(t testing.TB) *client.Transcript {
	t.Helper()
	return transcriptAt(t, clientOf(t, env.Config()), freshRef(t))
}

func transcriptAt(t testing.TB, c *client.Client, ref client.Ref) *client.Transcript {
	t.Helper()
	return try(client.EnsureTranscript(t.Context(), c, ref, v1alpha1.TranscriptSpec{})).must(t)
}

func foldMemories(t testing.TB, ref client.Ref) {
	t.Helper()
	env.Fold(t, v1alpha1.KindMemories, ref.Namespace, ref.Name)
}

func foldTranscript(t testing.TB, ref client.Ref) {
	t.Helper()
	env.Fold(t, v1alpha1.KindTranscript, ref.Namespace, ref.Name)
}

func creating(contents ...string) []rawChange {
	var changes []rawChange
	for _, content := range contents {
		changes = append(changes, rawChange{Action: client.Create, Value: rawValue{Content: content}})
	}
	return changes
}

func byKey(action client.Action, key, content string) []rawChange {
	return []rawChange{{Action: action, Key: key, Value: rawValue{Content: content}}}
}

func saying(contents ...string) []client.Message {
	var messages []client.Message
	for _, content := range contents {
		messages = append(messages, client.Message{Role: v1alpha1.RoleUser, Content: content})
	}
	return messages
}

func operation(position string) client.Operation {
	return client.Operation{ContextID: "run-7", Position: position}
}

func contentsOf(t testing.TB, m *rawMemories) []string {
	t.Helper()
	var contents []string
	for v, err := range m.Values(t.Context()) {
		contents = append(contents, try(v, err).must(t).Content)
	}
	return contents
}

func wantContents(t testing.TB, m *rawMemories, want ...string) {
	t.Helper()
	if got := contentsOf(t, m); !slices.Equal(got, want) {
		t.Fatalf("the items are %q, want %q", got, want)
	}
}

func wantTexts(t testing.TB, r *client.Range, want ...string) {
	t.Helper()
	var got []string
	for _, m := range try(r.Collect(t.Context())).must(t) {
		got = append(got, m.Text)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the messages are %q, want %q", got, want)
	}
}
