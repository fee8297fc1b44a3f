package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

type exporter interface {
	Export(context.Context, io.Writer) (client.Inventory, error)
}

var (
	firstStep = client.Operation{ContextID: "run-1", Position: "first"}
	noRecords = v1alpha1.Settings{History: &v1alpha1.History{Limit: new(int32(0))}}
)

func rawNote(content, metadata string) rawChange {
	change := rawChange{Action: client.Create, Value: client.Value[json.RawMessage]{Content: content}}
	if metadata != "" {
		change.Value.Metadata = json.RawMessage(metadata)
	}
	return change
}

// bulkNotes creates items of about 1.5 KB each.
func bulkNotes(count int) (changes []rawChange) {
	for i := range count {
		changes = append(changes, rawNote(fmt.Sprintf("note %d %s", i, strings.Repeat("text ", 300)), ""))
	}
	return changes
}

func userSays(content string) []client.Message {
	return []client.Message{{Role: v1alpha1.RoleUser, Content: content}}
}

// A site is a namespace with an administrator's Client, for the tests of backups and watches.
type site struct {
	*client.Client
	t         *testing.T
	namespace string
}

func newSite(t *testing.T) site {
	s := site{t: t, namespace: env.Namespace(t)}
	s.Client = s.intercepted(nil)
	return s
}

type interceptor struct {
	handle func(*http.Request, http.RoundTripper) (*http.Response, error)
	next   http.RoundTripper
}

func (i interceptor) RoundTrip(r *http.Request) (*http.Response, error) { return i.handle(r, i.next) }

// intercepted returns a Client with a cache of its own, whose requests pass through handle unless that is nil.
func (s site) intercepted(handle func(*http.Request, http.RoundTripper) (*http.Response, error)) *client.Client {
	config := env.Config()
	if handle != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return interceptor{handle, next} })
	}
	return try(client.New(config)).must(s.t)
}

// ok fails the test if a call whose result is not needed fails.
func (s site) ok(_ any, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) ref(name string) client.Ref { return client.Ref{Namespace: s.namespace, Name: name} }

func (s site) memories(name string, spec v1alpha1.MemoriesSpec) *client.Memories[json.RawMessage] {
	s.t.Helper()
	return try(client.EnsureMemories[json.RawMessage](s.t.Context(), s.Client, s.ref(name), spec)).must(s.t)
}

func (s site) transcript(name string, spec v1alpha1.TranscriptSpec) *client.Transcript {
	s.t.Helper()
	return try(client.EnsureTranscript(s.t.Context(), s.Client, s.ref(name), spec)).must(s.t)
}

func (s site) contract(rule string) {
	s.t.Helper()
	s.ok(nil, env.Client.Create(s.t.Context(), &v1alpha1.ContentContract{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "notes-v1"},
		Spec:       v1alpha1.ContentContractSpec{Key: "notes", Version: 1, Rules: []v1alpha1.ContractRule{{Rule: rule}}},
	}))
}

func (s site) export(e exporter) string {
	s.t.Helper()
	var out strings.Builder
	s.ok(e.Export(s.t.Context(), &out))
	return out.String()
}

func (s site) names(kind string) (names []string) {
	s.t.Helper()
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
	s.ok(nil, env.Client.List(s.t.Context(), &list, ctrlclient.InNamespace(s.namespace)))
	for _, object := range list.Items {
		names = append(names, object.Name)
	}
	return names
}

func (s site) holdsNothing(after string) {
	s.t.Helper()
	for _, kind := range []string{"Memories", "Page", "Record"} {
		if names := s.names(kind); len(names) > 0 {
			s.t.Errorf("%s: left behind %s %q", after, kind, names)
		}
	}
}
