package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/storage"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	namespace = metav1.NamespaceDefault
	bares     = "/apis/bench.mnemo.dev/v1/namespaces/" + namespace + "/bares"
)

// bench is a running cluster, and the entities that rows share.
type bench struct {
	options
	dir     string
	plane   *controlplane.ControlPlane
	manager *managerProcess

	objects client.Client
	api     rest.Interface
	store   *storage.Store
	client  *mnemo.Client

	text    *text
	serial  int
	settled etcdTotals
	large   *collection
	long    *mnemo.Transcript
}

func (b *bench) start(ctx context.Context) (err error) {
	if b.dir, err = os.MkdirTemp("", "mnemo-bench-"); err != nil {
		return err
	}
	if b.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: b.dir}); err != nil {
		return err
	}
	config := b.plane.Config()
	config.QPS = -1
	scheme := manager.NewScheme()
	if err := errors.Join(apiextensionsv1.AddToScheme(scheme), controlplane.WriteKubeconfig(b.kubeconfig(), config, namespace)); err != nil {
		return err
	}
	if b.objects, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if b.api, err = storage.Connect(config); err != nil {
		return err
	}
	b.store = storage.New(b.api, 64<<20)
	if b.client, err = mnemo.New(config); err != nil {
		return err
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
	var err error
	if b.manager != nil {
		b.manager.stop()
	}
	if b.plane != nil {
		err = b.plane.Stop()
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

func (b *bench) kubeconfig() string { return filepath.Join(b.dir, "kubeconfig") }

// name returns a name that nothing has yet.
func (b *bench) name(prefix string) string {
	b.serial++
	return fmt.Sprintf("%s-%d", prefix, b.serial)
}

// separateClient shares neither a cache nor a connection with any other.
func (b *bench) separateClient() (c *mnemo.Client, hangUp func(), err error) {
	config, dialer := b.plane.Config(), connrotation.NewDialer(new(net.Dialer).DialContext)
	config.Dial = dialer.DialContext
	c, err = mnemo.New(config)
	return c, dialer.CloseAll, err
}

// installBare makes the baseline: a custom resource with no content and no webhook.
func (b *bench) installBare(ctx context.Context) error {
	err := b.objects.Create(ctx, &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "bares.bench.mnemo.dev"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "bench.mnemo.dev", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Bare", Plural: "bares"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"n": {Type: "integer"}},
				}},
			}},
		},
	})
	if err != nil {
		return err
	}
	body := []byte(`{"apiVersion":"bench.mnemo.dev/v1","kind":"Bare","metadata":{"name":"bare"}}`)
	timeout := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err = send(ctx, b.api.Post().AbsPath(bares).Body(body))
		return err == nil, nil
	})
	return errors.Join(timeout, err)
}

// barePatch changes a number, since a patch that changes nothing does not reach etcd.
func (b *bench) barePatch(ctx context.Context) error {
	b.serial++
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/n","value":%d}]`, b.serial)
	return send(ctx, b.api.Patch(types.JSONPatchType).AbsPath(bares, "bare").Body(patch))
}

func (b *bench) bareGet(ctx context.Context) error {
	return send(ctx, b.api.Get().AbsPath(bares, "bare"))
}

func send(ctx context.Context, request *rest.Request) error { return request.Do(ctx).Error() }
