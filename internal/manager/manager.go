// Package manager assembles the manager: its options, its servers, and the
// webhook and controllers that run in it.
package manager

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/controller"
	"github.com/mnemo-operator/mnemo/internal/dataapi"
)

// The metrics endpoint asks the API server who a caller is and what it may read.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// syncPatience is how long a manager that is told to stop may take to finish starting.
const syncPatience = 5 * time.Second

// NewScheme returns a scheme of the built-in kinds and Mnemo's.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

// Run serves the webhook and runs the controllers until the context ends.
// It may be called more than once in a process.
func Run(ctx context.Context, cfg *rest.Config, o Options) error {
	if err := o.Validate(); err != nil {
		return err
	}
	mgr, err := newManager(cfg, o)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()); err != nil {
		return err
	}
	hasListed, err := wire(ctx, mgr, o)
	if err != nil {
		return fmt.Errorf("setting up the webhook and controllers: %w", err)
	}
	return start(ctx, mgr, hasListed, o.OnSynced)
}

// start is mgr.Start with two differences. The manager is not ready until it has listed its objects. And it can be
// stopped while the informers cannot sync, as when the API server is unwell or a permission is missing, where
// controller-runtime would wait for ever.
func start(ctx context.Context, mgr ctrl.Manager, hasListed func() bool, onSynced func()) error {
	var synced atomic.Bool
	err := mgr.AddReadyzCheck("informers", func(*http.Request) error {
		if !synced.Load() {
			return errors.New("the manager has not listed its objects yet; the log says if something is in the way")
		}
		return nil
	})
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	waiting, stopWaiting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWaiting()
	go func() {
		ended <- mgr.Start(ctx)
		stopWaiting()
	}()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(syncPatience, stopWaiting) })()

	if mgr.GetCache().WaitForCacheSync(waiting) && toolscache.WaitForCacheSync(waiting.Done(), hasListed) {
		synced.Store(true)
		if onSynced != nil {
			onSynced()
		}
	} else if len(ended) == 0 {
		return errors.New("stopped before it could list its objects; the log says what was in the way")
	}
	return <-ended
}

func newManager(cfg *rest.Config, o Options) (ctrl.Manager, error) {
	host, port, err := o.webhookHostPort()
	if err != nil {
		return nil, err
	}
	// Admission waits on these requests, so pacing is left to the API server's priority and fairness.
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.RateLimiter = -1, nil
	// The API server is near, and would compress every event of every watch.
	cfg.DisableCompression = true

	secret := types.NamespacedName{Namespace: o.SystemNamespace, Name: certificateSecret}
	rotated := &certificates{secret: secret, dir: o.CertDir}
	var serving []func(*tls.Config)
	if o.RotateCertificates {
		serving = append(serving, rotated.serve)
	}
	mgr, err := ctrl.NewManager(cfg, ctrl.Options{
		Scheme:     NewScheme(),
		Logger:     o.Logger,
		Cache:      cacheOptions(o.Namespaces),
		Controller: config.Controller{SkipNameValidation: new(true)},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: host, Port: port, CertDir: o.CertDir, TLSOpts: append(serving, dataapi.AskForCertificate),
		}),
		Metrics: metricsserver.Options{
			BindAddress:    cmp.Or(o.MetricsAddress, "0"),
			SecureServing:  true,
			CertDir:        o.CertDir,
			TLSOpts:        serving,
			FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
		HealthProbeBindAddress:        o.HealthAddress,
		PprofBindAddress:              o.ProfileAddress,
		LeaderElection:                o.LeaderElection,
		LeaderElectionID:              "mnemo-manager",
		LeaderElectionNamespace:       o.SystemNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err == nil && o.RotateCertificates {
		err = rotated.addTo(mgr)
	}
	return mgr, err
}

func cacheOptions(namespaces []string) cache.Options {
	options := cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject:         controller.InformerTransforms(),
	}
	options.ByObject[&corev1.ConfigMap{}] = cache.ByObject{Transform: keepIdentity}
	if len(namespaces) > 0 {
		options.NewInformer = newTolerantInformer
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

// keepIdentity cuts down the metadata of a ConfigMap, whose last-applied annotation holds all its data.
func keepIdentity(object any) (any, error) {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		partial.Annotations, partial.Labels, partial.ManagedFields = nil, nil, nil
	}
	return object, nil
}
