package localcluster

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/manager/manifests"
	"github.com/mnemo-operator/mnemo/internal/storage/bucket"
)

// ManagerUser is the name that the manager's service account authenticates as.
const ManagerUser = "system:serviceaccount:mnemo-system:mnemo-manager"

// BucketIn is the URL of the bucket of a local cluster whose data is in dir, an absolute path.
func BucketIn(dir string) string { return bucket.FileURL(filepath.Join(dir, "bucket")) }

// MakeBucket makes its folder, which the manager does not.
func MakeBucket(dir string) error { return os.MkdirAll(filepath.Join(dir, "bucket"), 0o700) }

// Install installs or upgrades Mnemo, for a manager on a free loopback port whose certificate it keeps in certDir.
func Install(ctx context.Context, cluster Cluster, certDir string, options manager.Options) (*Manager, error) {
	authority, err := controlplane.OpenAuthority(certDir)
	if err != nil {
		return nil, err
	}
	if err := authority.WriteServingPair(certDir, serviceHost); err != nil {
		return nil, err
	}
	options.CertDir = certDir
	if options.WebhookAddress, err = controlplane.FreeAddress(ctx); err != nil {
		return nil, err
	}
	admin, err := client.New(cluster.Config(), client.Options{})
	if err != nil {
		return nil, err
	}
	if err := finishDeleting(ctx, admin, options.SystemNamespace); err != nil {
		return nil, fmt.Errorf("removing the deleted namespace %s: %w", options.SystemNamespace, err)
	}
	crds, err := applyManifests(ctx, admin, endpoint{address: options.WebhookAddress, ca: authority.PEM})
	if err == nil {
		err = AwaitCRDs(ctx, cluster.Config(), crds)
	}
	if err != nil {
		return nil, fmt.Errorf("installing Mnemo: %w", err)
	}
	for _, name := range options.Namespaces {
		err := admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		if client.IgnoreAlreadyExists(err) != nil {
			return nil, fmt.Errorf("creating the namespace %s: %w", name, err)
		}
	}
	config, err := cluster.ConfigFor(ManagerUser)
	if err != nil {
		return nil, err
	}
	return &Manager{Options: options, Config: config, admin: cluster.Config()}, nil
}

// finishDeleting removes a namespace that is being deleted, so that it can be created again.
// With no kube-controller-manager it would stay Terminating, and nothing could ever be installed in it.
func finishDeleting(ctx context.Context, c client.Client, name string) error {
	var namespace corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil || namespace.DeletionTimestamp == nil {
		return client.IgnoreNotFound(err)
	}
	namespace.Spec.Finalizers = nil
	return c.SubResource("finalize").Update(ctx, &namespace)
}

// applyManifests returns the names of the CRDs among them.
func applyManifests(ctx context.Context, c client.Client, webhook endpoint) ([]string, error) {
	objects, err := manifests.Objects()
	if err != nil {
		return nil, err
	}
	var crds []string
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			crds = append(crds, object.GetName())
		}
		if err := webhook.redirect(object); err != nil {
			return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
		applied := client.ApplyConfigurationFromUnstructured(object)
		if err := c.Apply(ctx, applied, client.FieldOwner("mnemo-install"), client.ForceOwnership); err != nil {
			return nil, fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return crds, nil
}

const serviceName = "mnemo-webhook"

// serviceHost must be in the manager's certificate: the API server knows an aggregated API by no other name.
const serviceHost = serviceName + ".mnemo-system.svc"

// An endpoint says where the API server reaches the manager.
type endpoint struct {
	// address is a host:port.
	address string
	// ca is the PEM certificate that signed the manager's.
	ca []byte
}

// redirect makes an object that leads to the manager's Pods lead to its address instead.
func (e endpoint) redirect(object *unstructured.Unstructured) error {
	host, portText, err := net.SplitHostPort(e.address)
	if err != nil {
		return err
	}
	port, err := strconv.ParseInt(portText, 10, 32)
	if err != nil {
		return err
	}
	caBundle := base64.StdEncoding.EncodeToString(e.ca)
	switch object.GetKind() {
	case "Service":
		object.Object["spec"] = map[string]any{"type": "ExternalName", "externalName": host}
	case "APIService":
		if err := unstructured.SetNestedField(object.Object, port, "spec", "service", "port"); err != nil {
			return err
		}
		return unstructured.SetNestedField(object.Object, caBundle, "spec", "caBundle")
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		hooks, _ := object.Object["webhooks"].([]any)
		for _, entry := range hooks {
			hook, _ := entry.(map[string]any)
			service, _, err := unstructured.NestedStringMap(hook, "clientConfig", "service")
			if err != nil {
				return err
			}
			if service["name"] == serviceName {
				url := "https://" + e.address + service["path"]
				hook["clientConfig"] = map[string]any{"url": url, "caBundle": caBundle}
			}
		}
	}
	return nil
}
