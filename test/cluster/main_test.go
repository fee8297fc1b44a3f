// Package cluster tests what a platform team relies on: the manifests in
// config/, the roles, and how Mnemo behaves when the cluster acts on it.
package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager/manifests"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const configDir = "../../config/"

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

// object returns a Mnemo object whose further top-level fields are given in YAML.
func object(t *testing.T, kind, namespace, name, fields string) *unstructured.Unstructured {
	t.Helper()
	objects, err := manifests.Decode(fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s}\n%s",
		v1alpha1.GroupVersion, kind, namespace, name, fields))
	must(t, err)
	return objects[0]
}

func memories(namespace, name string) *v1alpha1.Memories {
	return &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func sending(t *testing.T, request v1alpha1.Request) client.Patch {
	t.Helper()
	body, err := json.Marshal(request)
	must(t, err)
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/requests","value":[%s]}]`, body))
}

func remembering(content string) v1alpha1.Request {
	return v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionCreate, Value: &v1alpha1.Value{Content: content}}}}
}

// An entity is a Memories with one item, in a namespace of its own, and the Page and Record that it has by now.
type entity struct {
	head   *v1alpha1.Memories
	root   *v1alpha1.Page
	record *v1alpha1.Record
}

func newEntity(t *testing.T) entity {
	t.Helper()
	ctx := t.Context()
	e := entity{head: memories(env.Namespace(t), "alice"), root: &v1alpha1.Page{}}
	must(t, env.Client.Create(ctx, e.head))
	must(t, env.Client.Patch(ctx, e.head, sending(t, remembering("Likes tea."))))
	env.Fold(t, v1alpha1.KindMemories, e.head.Namespace, e.head.Name)
	testenv.Eventually(t, func() error {
		*e.head = *memories(e.head.Namespace, e.head.Name)
		if err := env.Client.Get(ctx, client.ObjectKeyFromObject(e.head), e.head); err != nil || len(e.head.Status.Conditions) > 0 {
			return err
		}
		return errors.New("no status yet")
	})
	must(t, env.Client.Get(ctx, client.ObjectKey{Namespace: e.head.Namespace, Name: e.head.State.Root}, e.root))
	var records v1alpha1.RecordList
	must(t, env.Client.List(ctx, &records, client.InNamespace(e.head.Namespace)))
	e.record = &records.Items[0]
	return e
}

// as returns the client of a user who holds one of Mnemo's roles in the namespace.
func as(t *testing.T, namespace, role string) client.Client {
	t.Helper()
	env.Bind(t, namespace, "the-"+role, "mnemo-"+role)
	return testenv.ClientFor(t, env.User(t, namespace, "the-"+role))
}

// backedUp returns an object as a backup would create it again in the namespace.
func backedUp[T client.Object](original T, namespace string) T {
	copied := original.DeepCopyObject().(T)
	copied.SetNamespace(namespace)
	copied.SetUID("")
	copied.SetResourceVersion("")
	copied.SetManagedFields(nil)
	return copied
}
