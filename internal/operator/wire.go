package operator

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/internal/capture"
	"github.com/mnemo-operator/mnemo/internal/contractcache"
	"github.com/mnemo-operator/mnemo/internal/controller"
	"github.com/mnemo-operator/mnemo/internal/metrics"
	"github.com/mnemo-operator/mnemo/internal/store"
	"github.com/mnemo-operator/mnemo/internal/webhook"
)

// wire adds the webhook and the controllers to the manager.
func wire(ctx context.Context, mgr ctrl.Manager, o Options) error {
	var self authenticationv1.SelfSubjectReview
	if err := mgr.GetClient().Create(ctx, &self); err != nil {
		return fmt.Errorf("asking the API server for the manager's user name: %w", err)
	}
	pages, err := store.New(mgr.GetConfig(), o.CacheBytes)
	if err != nil {
		return err
	}
	if o.MetricsAddress != "" {
		if err := metrics.Setup(mgr, pages, o.CacheBytes, o.MaxEntityBytes); err != nil {
			return err
		}
	}
	contracts := contractcache.New(mgr.GetClient(), mgr.GetAPIReader())
	capturer := capture.NewShared(pages, o.CacheBytes)
	webhook.Setup(mgr, webhook.Options{Store: pages, Contracts: contracts, Capturer: capturer, Manager: self.Status.UserInfo.Username, MaxEntityBytes: o.MaxEntityBytes})
	return controller.Setup(mgr, controller.Options{
		Store: pages, Contracts: contracts, Capturer: capturer, PageGrace: o.PageGrace, Clock: o.Clock,
		BookView: func(string, string, int) error { return nil },
	})
}
