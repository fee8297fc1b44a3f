// Package restore_test restores whole namespaces as backup tools do, and takes the webhook configurations
// away to do so. Its tests share one control plane, so none of them is parallel.
package restore_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

// A site is one namespace.
type site struct {
	*testenv.Kubectl
	t         *testing.T
	namespace string
}

func newSite(t *testing.T) site {
	namespace := env.Namespace(t)
	return site{env.Kubectl(t, namespace), t, namespace}
}

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func manifest(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: mnemo.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

func (s site) object(kind, name string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetNamespace(s.namespace)
	object.SetName(name)
	return &object
}

func (s site) get(kind, name string) *unstructured.Unstructured {
	s.t.Helper()
	object := s.object(kind, name)
	s.check(env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

func (s site) patch(kind, name, patch string) error {
	return env.Client.Patch(s.t.Context(), s.object(kind, name), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// await waits until an object's Ready condition has a reason.
func (s site) await(kind, name, reason string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		conditions, _, _ := unstructured.NestedSlice(s.get(kind, name).Object, "status", "conditions")
		for _, c := range conditions {
			if c := c.(map[string]any); c["type"] == v1alpha1.ConditionReady && c["reason"] == reason {
				return nil
			}
		}
		return fmt.Errorf("%s %s is not %s: %v", kind, name, reason, conditions)
	})
}

func (s site) count(name string) int64 {
	count, _, _ := unstructured.NestedInt64(s.get("Memories", name).Object, "state", "count")
	return count
}

// A backup holds the objects of a namespace by kind.
type backup map[string][]unstructured.Unstructured

func (s site) backUp() backup {
	saved := backup{}
	for _, kind := range []string{"ContentContract", "Memories", "MemoryApply", "Page", "Record", "TranscriptAppend", "Transcript"} {
		list := unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
		s.check(env.Client.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
		saved[kind] = list.Items
	}
	return saved
}

// restore creates the saved objects of some kinds without their status and the metadata that the API server sets.
// With managedFields, it then patches those back, as Velero does.
func (s site) restore(saved backup, managedFields bool, kinds ...string) {
	for _, kind := range kinds {
		for _, original := range saved[kind] {
			object := original.DeepCopy()
			delete(object.Object, "status")
			for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
				unstructured.RemoveNestedField(object.Object, "metadata", field)
			}
			object.SetNamespace(s.namespace)
			s.check(env.Client.Create(s.t.Context(), object))
			if managedFields {
				patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": original.GetManagedFields()}})
				s.check(errors.Join(err, s.patch(kind, object.GetName(), string(patch))))
			}
		}
	}
}

// withoutWebhooks runs do while the cluster has no mutating webhook configuration. The manager may be stopped.
func (s site) withoutWebhooks(do func()) {
	var configuration admissionv1.MutatingWebhookConfiguration
	s.check(env.Client.Get(s.t.Context(), client.ObjectKey{Name: "mnemo"}, &configuration))
	s.check(env.Client.Delete(s.t.Context(), &configuration))
	s.awaitWebhooks(false)
	defer func() {
		configuration.ResourceVersion = ""
		s.check(env.Client.Create(s.t.Context(), &configuration))
		s.awaitWebhooks(true)
	}()
	do()
}

func (s site) awaitWebhooks(called bool) {
	testenv.Eventually(s.t, func() error {
		err := env.Client.Create(s.t.Context(), s.object("Transcript", "probe"), client.DryRunAll)
		if skipped := err != nil && strings.Contains(err.Error(), "did not handle this write"); skipped == called {
			return fmt.Errorf("the API server has not noticed the change: %w", err)
		}
		return nil
	})
}
