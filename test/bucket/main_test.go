// Package bucket_test tries entities whose Pages are in a bucket: a folder, or with `make test-s3` a real S3 server.
package bucket_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m, testenv.InBucket, briefGrace) }

func briefGrace(o *testenv.Options) { o.Manager.PageGrace = 2 * time.Second }

// A site is an administrator in one namespace.
type site struct {
	*testing.T
	env       *testenv.Env
	namespace string
	kubectl   *testenv.Kubectl
	api       rest.Interface
	store     *storage.Store
	// alice is a Memories and chat a Transcript, once the test has created them.
	alice, chat storage.Ref
}

func newSite(t *testing.T) site { return siteIn(t, &env, env.Namespace(t)) }

func siteIn(t *testing.T, e *testenv.Env, namespace string) site {
	api := testenv.API(t, e.Config())
	return site{
		t, e, namespace, e.Kubectl(t, namespace), api, storage.New(api, 1),
		storage.Ref{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: "alice"},
		storage.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: "chat"},
	}
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%.1000v", err)
	}
}

func (s site) refused(err, reason error, words ...string) {
	s.Helper()
	if !errors.Is(err, reason) {
		s.Fatalf("got %.600v, want %v", err, reason)
	}
	s.says(err, words...)
}

func (s site) says(said any, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(said), word) {
			s.Fatalf("%.600v does not say %q", said, word)
		}
	}
}

// client has an empty cache.
func (s site) client(options ...client.Option) *client.Client {
	c, err := client.New(s.env.Config(), options...)
	s.must(err)
	return c
}

func (s site) ref(name string) client.Ref { return client.Ref{Namespace: s.namespace, Name: name} }

// memories opens a Memories with a new client, and creates it in some storage if need be.
func (s site) memories(name string, in v1alpha1.Storage) *client.Memories[any] {
	s.Helper()
	m, err := client.EnsureMemories[any](s.Context(), s.client().WithStorage(in), s.ref(name), v1alpha1.MemoriesSpec{})
	s.must(err)
	return m
}

func (s site) transcript() *client.Transcript {
	s.Helper()
	t, err := client.EnsureTranscript(s.Context(), s.client(), s.ref("chat"), v1alpha1.TranscriptSpec{})
	s.must(err)
	return t
}

func putting(key, content string) []client.Change[any] {
	return []client.Change[any]{{Action: client.Put, Key: key, Value: client.Value[any]{Content: content}}}
}

func (s site) apply(m *client.Memories[any], changes []client.Change[any]) {
	s.Helper()
	_, err := m.Apply(s.Context(), changes)
	s.must(err)
}

func (s site) remove(m *client.Memories[any], key string) {
	s.Helper()
	s.apply(m, []client.Change[any]{{Action: client.Delete, Key: key}})
}

// fill adds items of 1 KB.
func (s site) fill(m *client.Memories[any], count int) {
	s.Helper()
	for ; count > 0; count -= 100 {
		var changes []client.Change[any]
		for range min(count, 100) {
			changes = append(changes, client.Change[any]{Action: client.Create, Value: client.Value[any]{Content: strings.Repeat("filler ", 143)}})
		}
		s.apply(m, changes)
	}
}

// noise is base64 that compresses no better than an image's.
func noise(size int) string {
	raw := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(raw)
	return base64.StdEncoding.EncodeToString(raw)[:size]
}

func (s site) head(ref storage.Ref) v1alpha1.Head {
	s.Helper()
	head, err := s.store.Head(s.Context(), ref)
	s.must(err)
	return head
}

// await waits until a condition has a reason, and returns its message.
func (s site) await(ref storage.Ref, kind, reason string) (message string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		conditions := s.head(ref).GetStatus().Conditions
		if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Reason == reason {
			message = c.Message
			return nil
		}
		return fmt.Errorf("%s is not %s in %v", kind, reason, conditions)
	})
	return message
}

// awaitRest waits until an entity is folded, and in some storage.
func (s site) awaitRest(ref storage.Ref, in v1alpha1.Storage) {
	s.Helper()
	testenv.Eventually(s, func() error {
		head := s.head(ref)
		state, moved := head.GetState(), meta.FindStatusCondition(head.GetStatus().Conditions, v1alpha1.ConditionMoved)
		if state.Moving || moved != nil || state.Restoring || journal.StorageOf(state) != in || journal.NeedsFold(state, 0) {
			return fmt.Errorf("%s is not at rest in the %s: %v", ref.Name, in, head.GetStatus().Conditions)
		}
		return nil
	})
}

// awaitOnly waits until the namespace has the Pages that these entities use, and no others in either place.
func (s site) awaitOnly(refs ...storage.Ref) {
	s.Helper()
	testenv.Eventually(s, func() error {
		used := sets.New[string]()
		for _, ref := range refs {
			for name, err := range s.store.Snapshot(s.head(ref)).Pages(s.Context()) {
				if err != nil {
					return err
				}
				used.Insert(name)
			}
		}
		if stored := sets.KeySet(s.env.Pages(s, s.namespace)); !stored.Equal(used) {
			return fmt.Errorf("missing: %q; left over: %q", sets.List(used.Difference(stored)), sets.List(stored.Difference(used)))
		}
		return nil
	})
}

func (s site) inBucket(text string) (names []string) {
	for name, data := range s.env.Objects(s, s.namespace) {
		if strings.Contains(data, text) {
			names = append(names, name)
		}
	}
	return names
}

// awaitErased fails the test unless no object of the bucket soon holds a text.
func (s site) awaitErased(text string) {
	s.Helper()
	testenv.Within(s, 30*time.Second, func() error {
		if names := s.inBucket(text); len(names) > 0 {
			return fmt.Errorf("%.40q is still in %v", text, names)
		}
		return nil
	})
}

func (s site) setStorage(ref storage.Ref, to v1alpha1.Storage) error {
	_, _, err := s.kubectl.Try("", "patch", ref.Kind.Resource(), ref.Name, "--type=merge", "-p", fmt.Sprintf(`{"spec":{"storage":%q}}`, to))
	return err
}

func (s site) tryPlugin(kubeconfig, stdin string, args ...string) (string, error) {
	var out, said bytes.Buffer
	streams := genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &said}
	if plugin.Run(s.Context(), "test", append([]string{"--kubeconfig", kubeconfig}, args...), streams) != 0 {
		return "", errors.New(said.String())
	}
	return out.String(), nil
}

func (s site) plugin(stdin string, args ...string) string {
	s.Helper()
	out, err := s.tryPlugin(s.kubectl.Kubeconfig, stdin, args...)
	s.must(err)
	return out
}

// call is a POST of the body to the data API, or a GET if that is empty.
func (s site) call(path, body string) (string, error) {
	request := s.api.Get()
	if body != "" {
		request = s.api.Post().SetHeader("Content-Type", "application/json").Body([]byte(body))
	}
	result := request.RequestURI(storage.DataAPI + "/namespaces/" + s.namespace + "/" + path).MaxRetries(0).Do(s.Context())
	answer, _ := result.Raw()
	return string(answer), storage.Refused(result.Error())
}

func (s site) ok(path, body string) string {
	s.Helper()
	answer, err := s.call(path, body)
	s.must(err)
	return answer
}
