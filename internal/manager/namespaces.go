package manager

import (
	"context"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

const (
	// grantLife is how long the manager goes by what it last learnt of its own role in a namespace.
	grantLife  = time.Second
	askTimeout = 10 * time.Second
)

// namespaces knows where a manager serves. With --namespaces its role comes from a RoleBinding in each,
// which can go at any time, and does when the namespace is deleted. The others must be served all the same.
// Readiness does not depend on it: with no ready replica, nobody could finish deleting that namespace, or any other.
type namespaces struct {
	// listed is empty for a manager that serves the whole cluster.
	listed  []string
	client  client.Client
	granted *otter.Cache[string, bool]
}

func newNamespaces(c client.Client, listed []string) *namespaces {
	granted := otter.Must(&otter.Options[string, bool]{ExpiryCalculator: otter.ExpiryWriting[string, bool](grantLife)})
	return &namespaces{listed: listed, client: c, granted: granted}
}

// IsListed implements webhook.Namespaces.
func (n *namespaces) IsListed(namespace string) bool {
	return len(n.listed) == 0 || slices.Contains(n.listed, namespace)
}

// IsGranted implements webhook.Namespaces.
func (n *namespaces) IsGranted(ctx context.Context, namespace string) (bool, error) {
	if len(n.listed) == 0 {
		return true, nil
	}
	return n.granted.Get(ctx, namespace, otter.LoaderFunc[string, bool](n.ask))
}

func (n *namespaces) ask(ctx context.Context, namespace string) (bool, error) {
	// Several writes may wait for this answer, so the one that asked must not cancel it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: "watch",
			Group: v1alpha1.GroupVersion.Group, Resource: v1alpha1.KindMemories.Resource(),
		},
	}}
	err := n.client.Create(ctx, &review)
	return review.Status.Allowed, err
}

// emptyIfForbidden makes a namespace that may not be listed look empty, since no controller starts until every
// informer has listed. The watch that follows fails, is logged and lists again, so the namespace returns with its role.
func emptyIfForbidden(source toolscache.ListerWatcher) toolscache.ListerWatcher {
	inner := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		WatchFuncWithContext: inner.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			if apierrors.IsForbidden(err) {
				return &metav1.List{}, nil
			}
			return list, err
		},
	}
}

func newTolerantInformer(
	source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	return toolscache.NewSharedIndexInformer(emptyIfForbidden(source), object, resync, indexers)
}
