package manager

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/controller"
	"github.com/mnemo-operator/mnemo/internal/dataapi"
	"github.com/mnemo-operator/mnemo/internal/manager/manifests"
	"github.com/mnemo-operator/mnemo/internal/manager/metrics"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/bucket"
	"github.com/mnemo-operator/mnemo/internal/storage/contractcache"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
	"github.com/mnemo-operator/mnemo/internal/webhook"
)

// wire adds the webhook, the data API and the controllers to the manager.
// It returns a function that reports whether the manager has listed what it needs to do their work.
func wire(ctx context.Context, mgr ctrl.Manager, o Options) (hasListed func() bool, err error) {
	var self authenticationv1.SelfSubjectReview
	if err := mgr.GetClient().Create(ctx, &self); err != nil {
		return nil, fmt.Errorf("asking the API server for the manager's user name: %w", err)
	}
	api, err := storage.Connect(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	objects, err := OpenBucket(logr.NewContext(ctx, mgr.GetLogger().WithName("bucket")), mgr.GetConfig(), o)
	if err == nil && objects != nil {
		err = mgr.Add(objects)
	}
	if err != nil {
		return nil, err
	}
	places := journal.Places{
		Folder: objects.Folder(), Default: o.DefaultStorage,
		MaxClusterBytes: o.MaxEntityBytes, MaxBucketBytes: o.MaxBucketEntityBytes,
	}
	pages := storage.New(api, o.CacheBytes)
	pages.UseBucket(objects)
	meter := etcdmeter.New(o.Etcd, o.Clock)
	watches := meter.Watch(api, o.Namespaces, emptyIfForbidden)
	if o.MetricsAddress != "" {
		if err := metrics.Setup(mgr, pages, meter, o.CacheBytes, places); err != nil {
			return nil, err
		}
	}
	served := newNamespaces(mgr.GetClient(), o.Namespaces)
	contracts := contractcache.New(mgr.GetClient(), mgr.GetAPIReader())
	model := embedder.New(o.Embedder, metrics.EmbedderAnswered)
	capturer := query.NewShared(pages, o.CacheBytes, model)
	admission := webhook.Setup(mgr, webhook.Options{
		Store: pages, Contracts: contracts, Capturer: capturer, Meter: meter, Namespaces: served,
		Manager: self.Status.UserInfo.Username, Places: places,
		Schemas: sync.OnceValues(manifests.Schemas), Answered: metrics.Admitted,
	})
	queue := writes.NewManagerQueue(pages, admission.InProcess, mgr.GetCache())
	return watches.HasListed, errors.Join(
		mgr.Add(watches),
		dataapi.Setup(mgr, dataapi.Options{
			API: api, Store: pages, Capturer: capturer, Writes: queue, Places: places,
			Serves: served.IsListed, AdmitView: admission.View,
		}),
		controller.Setup(mgr, controller.Options{
			Store: pages, Writes: queue, Contracts: contracts, Capturer: capturer, Namespaces: o.Namespaces,
			Places: places, Bucket: objects, Embedder: model, CheckVectors: meter.CheckVectors,
			PageGrace: o.PageGrace, Clock: o.Clock, BookView: meter.BookView, Recorded: metrics.Recorded,
		}),
	)
}

// OpenBucket returns the bucket of a manager with these credentials and options, which is nil if it has none.
func OpenBucket(ctx context.Context, cfg *rest.Config, o Options) (*bucket.Bucket, error) {
	if o.Bucket == "" {
		return nil, nil
	}
	live, err := client.New(cfg, client.Options{})
	if err != nil {
		return nil, err
	}
	return bucket.Open(ctx, bucket.Options{
		URL: o.Bucket, Client: live, Namespace: o.SystemNamespace, Answered: metrics.BucketAnswered,
	})
}
