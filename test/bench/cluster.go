package main

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	namespace = metav1.NamespaceDefault
	bares     = "/apis/bench.mnemo.dev/v1/namespaces/" + namespace + "/bares"
)

// bench is a running cluster, and the entities that rows share.
type bench struct {
	options
	sandbox localcluster.Sandbox
	dir     string
	plane   *controlplane.ControlPlane
	manager *managerProcess
	// s3 is nil if there is no such server to run.
	s3 *s3server.Server

	objects client.Client
	api     rest.Interface
	store   *storage.Store
	// client works directly, and viaAPI through the data API.
	client, viaAPI *mnemo.Client
	// storage is where they, and the plugin, create entities.
	storage v1alpha1.Storage

	text    *text
	serial  atomic.Int64
	settled etcdTotals
	large   *collection
	long    *mnemo.Transcript
}

func (b *bench) start(ctx context.Context) (err error) {
	if b.dir, err = b.sandbox.Dir(); err != nil {
		return err
	}
	if b.plane, err = b.sandbox.Start(ctx, controlplane.Options{}); err != nil {
		return err
	}
	config := b.plane.Config()
	if err := controlplane.WriteKubeconfig(b.kubeconfig(), config, namespace); err != nil {
		return err
	}
	if b.objects, err = client.New(config, client.Options{Scheme: manager.NewScheme()}); err != nil {
		return err
	}
	if b.api, err = storage.Connect(config); err != nil {
		return err
	}
	b.store = storage.New(b.api, 64<<20)
	if b.client, err = mnemo.New(config); err != nil {
		return err
	}
	if b.viaAPI, err = mnemo.New(config, mnemo.WithDataAPI()); err != nil {
		return err
	}
	b.storage = v1alpha1.StorageCluster
	if s3server.Wanted() {
		if b.s3, err = s3server.Start(ctx, b.dir); err != nil {
			return err
		}
	}
	if err := b.installManager(ctx); err != nil {
		return err
	}
	if err := b.objects.Create(ctx, contentContract()); err != nil {
		return err
	}
	return b.installBare(ctx)
}

func (b *bench) close() error {
	if b.manager != nil {
		b.manager.stop()
	}
	b.s3.Kill()
	return b.sandbox.Stop()
}

func (b *bench) kubeconfig() string { return filepath.Join(b.dir, "kubeconfig") }

// name returns a name that nothing has yet.
func (b *bench) name(prefix string) string { return fmt.Sprintf("%s-%d", prefix, b.serial.Add(1)) }

// separateClient shares neither a cache nor a connection with any other.
func separateClient(config *rest.Config, options ...mnemo.Option) (c *mnemo.Client, hangUp func(), err error) {
	config, dialer := rest.CopyConfig(config), connrotation.NewDialer(new(net.Dialer).DialContext)
	config.Dial = dialer.DialContext
	c, err = mnemo.New(config, options...)
	return c, dialer.CloseAll, err
}

// bareCRD defines the baseline: a custom resource with no content and no webhook.
const bareCRD = `{
  "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
  "metadata": {"name": "bares.bench.mnemo.dev"},
  "spec": {
    "group": "bench.mnemo.dev", "scope": "Namespaced", "names": {"kind": "Bare", "plural": "bares"},
    "versions": [{"name": "v1", "served": true, "storage": true,
      "schema": {"openAPIV3Schema": {"type": "object", "properties": {"n": {"type": "integer"}}}}}]
  }
}`

func (b *bench) installBare(ctx context.Context) error {
	const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	if err := b.api.Post().AbsPath(crds).Body([]byte(bareCRD)).Do(ctx).Error(); err != nil {
		return err
	}
	body := []byte(`{"apiVersion":"bench.mnemo.dev/v1","kind":"Bare","metadata":{"name":"bare"}}`)
	return retry(ctx, 50*time.Millisecond, func(ctx context.Context) error {
		return b.api.Post().AbsPath(bares).Body(body).Do(ctx).Error()
	})
}

// barePatch changes a number, since a patch that changes nothing does not reach etcd.
func (b *bench) barePatch(ctx context.Context) error {
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/n","value":%d}]`, b.serial.Add(1))
	return b.api.Patch(types.JSONPatchType).AbsPath(bares, "bare").Body(patch).Do(ctx).Error()
}

func (b *bench) bareGet(ctx context.Context) error {
	return b.api.Get().AbsPath(bares, "bare").Do(ctx).Error()
}
