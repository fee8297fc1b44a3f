package localcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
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
	source := v1alpha1.ViewSource{Name: "probe", Memories: &v1alpha1.SourceReference{Name: name.Name}}
	spec := v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{source}}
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
	const apiServices = "/apis/apiregistration.k8s.io/v1/apiservices"
	now := time.Now().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"mnemo.dev/checked":%q}}}`, now)
	return api.Patch(types.MergePatchType).AbsPath(apiServices, dataapi.APIService).Body(patch).Do(ctx).Error()
}

// AwaitCRDs waits until the named CRDs are established on a cluster with one API server.
func AwaitCRDs(ctx context.Context, admin *rest.Config, names []string) error {
	c, err := apiextensions.NewForConfig(admin)
	if err != nil {
		return err
	}
	for _, name := range names {
		established := func(ctx context.Context) error { return backdate(ctx, c.CustomResourceDefinitions(), name) }
		if err := await(ctx, "the CRD "+name, established); err != nil {
			return err
		}
	}
	return nil
}

// backdate makes an established CRD look ten seconds old. For the first five seconds of one, the API
// server delays every create by two, for the sake of peers that it does not have here.
func backdate(ctx context.Context, crds apiextensions.CustomResourceDefinitionInterface, name string) error {
	crd, err := crds.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return errors.New("it is not established")
	}
	established := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established)
	if earlier := metav1.NewTime(time.Now().Add(-10 * time.Second)); earlier.Before(&established.LastTransitionTime) {
		established.LastTransitionTime = earlier
		_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
	}
	return err
}

// await repeats probe until it succeeds, and otherwise reports its last failure.
func await(ctx context.Context, what string, probe func(context.Context) error) error {
	var failure error
	succeeds := func(ctx context.Context) (bool, error) {
		err := probe(ctx)
		if ctx.Err() == nil {
			failure = err
		}
		return err == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, readyTimeout, true, succeeds); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, failure))
	}
	return nil
}
