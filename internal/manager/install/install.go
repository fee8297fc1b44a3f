// Package install puts Mnemo's CRDs, roles, webhook configurations and APIService on a
// control plane whose manager runs outside it, as in `manager --local` and in tests.
package install

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ManagerUser is the name that the manager's service account authenticates as.
const ManagerUser = "system:serviceaccount:mnemo-system:mnemo-manager"

// manifests is a copy of parts of config/, made by `make generate`,
// because a package can embed only what is below it.
//
//go:embed manifests
var manifests embed.FS

// Apply installs or upgrades Mnemo and returns when its kinds are served.
func Apply(ctx context.Context, admin *rest.Config, webhook Webhook) error {
	objects, err := embedded()
	if err != nil {
		return err
	}
	c, err := client.New(admin, client.Options{})
	if err != nil {
		return err
	}
	var crds []string
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			crds = append(crds, object.GetName())
		}
		if err := webhook.redirect(object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
		err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("mnemo-install"), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return AwaitCRDs(ctx, admin, crds)
}

// embedded returns the objects in the order of their paths, which puts a namespace before its contents.
func embedded() ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	err := fs.WalkDir(manifests, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := manifests.ReadFile(path)
		if err != nil {
			return err
		}
		decoded, err := Decode(content)
		objects = append(objects, decoded...)
		return err
	})
	return objects, err
}

// Decode returns the objects in a stream of YAML documents.
func Decode(content []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	for {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// AwaitCRDs waits until the named CRDs are established on a cluster with one API server.
func AwaitCRDs(ctx context.Context, admin *rest.Config, names []string) error {
	c, err := apiextensions.NewForConfig(admin)
	if err != nil {
		return err
	}
	for _, name := range names {
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (established bool, err error) {
			err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
				established, err = settle(ctx, c.CustomResourceDefinitions(), name)
				return err
			})
			return established, err
		})
		if err != nil {
			return fmt.Errorf("waiting for the CRD %s: %w", name, err)
		}
	}
	return nil
}

// settle backdates an established CRD. For the first five seconds of one, the API
// server delays every create by two, for the sake of peers that it does not have here.
func settle(ctx context.Context, crds apiextensions.CustomResourceDefinitionInterface, name string) (established bool, err error) {
	crd, err := crds.Get(ctx, name, metav1.GetOptions{})
	if err != nil || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return false, err
	}
	settled := metav1.NewTime(time.Now().Add(-10 * time.Second))
	if condition := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established); settled.Before(&condition.LastTransitionTime) {
		condition.LastTransitionTime = settled
		_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
	}
	return true, err
}
