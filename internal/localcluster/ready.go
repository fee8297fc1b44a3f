package localcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/dataapi"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

// AwaitAdmission waits until the API server reaches the manager both ways: directly, and through the aggregated API.
func AwaitAdmission(ctx context.Context, admin *rest.Config, namespace string) error {
	c, err := client.New(admin, client.Options{Scheme: manager.NewScheme()})
	if err != nil {
		return err
	}
	apis, err := discovery.NewDiscoveryClientForConfig(admin)
	if err != nil {
		return err
	}
	name := metav1.ObjectMeta{Namespace: namespace, Name: "probe-" + uuid.NewString()}
	// The API server refuses a head that no webhook has seen, so a dry run proves the whole path.
	err = await(ctx, "the webhook", func(ctx context.Context) error {
		return c.Create(ctx, &v1alpha1.Memories{ObjectMeta: name}, client.DryRunAll)
	})
	if err != nil {
		return err
	}
	spec := v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{{Name: "probe", Memories: &v1alpha1.SourceReference{Name: name.Name}}}}
	return await(ctx, "the aggregated API", func(ctx context.Context) error {
		_, _, stale, err := apis.GroupsAndMaybeResources()
		if err = errors.Join(err, stale[dataapi.GroupVersion]); err == nil {
			err = c.Create(ctx, &v1alpha1.View{ObjectMeta: name, Spec: spec}, client.DryRunAll)
		}
		if err != nil {
			return errors.Join(err, recheckAPIService(ctx, apis.RESTClient()))
		}
		return nil
	})
}

// recheckAPIService has the API server try the aggregated API now. In a cluster a Pod that turns ready does that;
// here nothing would for up to a minute.
func recheckAPIService(ctx context.Context, api rest.Interface) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"mnemo.dev/checked":%q}}}`, time.Now().Format(time.RFC3339Nano))
	return api.Patch(types.MergePatchType).AbsPath("/apis/apiregistration.k8s.io/v1/apiservices", dataapi.APIService).Body(patch).Do(ctx).Error()
}

// await repeats probe until it succeeds, and otherwise reports its last failure.
func await(ctx context.Context, what string, probe func(context.Context) error) error {
	var failure error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, readyTimeout, true, func(ctx context.Context) (bool, error) {
		err := probe(ctx)
		if ctx.Err() == nil {
			failure = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, failure))
	}
	return nil
}
