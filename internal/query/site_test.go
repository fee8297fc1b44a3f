package query_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// site is a namespace with a Memories named m, and a Store that counts the Pages that it fetches.
type site struct {
	*testing.T
	namespace string
	memories  *mnemo.Memories[any]
	store     *storage.Store
	pages     atomic.Int64
}

// newSite creates an item with each of the keys 0, 1, 2 and so on. The Store's cache holds no Page.
func newSite(t *testing.T, items int, content string) *site {
	s, config := &site{T: t, namespace: env.Namespace(t)}, env.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "/pages/") {
				s.pages.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	s.store = storage.New(testenv.API(t, config), 1)
	ref := mnemo.Ref{Namespace: s.namespace, Name: "m"}
	s.memories = must(mnemo.EnsureMemories[any](t.Context(), must(mnemo.New(env.Config())), ref, v1alpha1.MemoriesSpec{}))
	var changes []mnemo.Change[any]
	for i := range items {
		changes = append(changes, creating(fmt.Sprint(i), content))
	}
	for batch := range slices.Chunk(changes, 500) {
		must(s.memories.Apply(t.Context(), batch))
	}
	env.Fold(t, v1alpha1.KindMemories, s.namespace, "m")
	return s
}

func creating(key, content string) mnemo.Change[any] {
	return mnemo.Change[any]{Action: mnemo.Create, Key: key, Value: mnemo.Value[any]{Content: content}}
}

// view returns a View of the namespace, whose spec is given as YAML.
func (s *site) view(spec string) *v1alpha1.View {
	s.Helper()
	v := &v1alpha1.View{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &v.Spec); err != nil {
		s.Fatal(err)
	}
	return v
}

// selecting returns a View of m.
func (s *site) selecting(rule string) *v1alpha1.View {
	return s.view("sources: [{name: s, memories: {name: m}, select: {" + rule + "}}]")
}

func keys(c v1alpha1.Capture) (all []string) {
	for _, entry := range c.Entries {
		all = append(all, entry.Key)
	}
	return all
}
