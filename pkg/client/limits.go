package client

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// MaxEntityBytes asks the manager how large an entity may grow: a write that would take it past that size is
// [ErrTooLarge]. The limit depends only on the entity's storage. It is 0 if the manager is too old to tell.
//
// The question is a dry run of a write to the entity that ref names, which need not exist, and stores nothing.
// The caller needs the verb patch on that entity, and also create if there is none.
func (c *Client) MaxEntityBytes(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) (int64, error) {
	head, err := c.tryWrite(ctx, kind, ref)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(cmp.Or(head.GetAnnotations()[budget.LimitAnnotation], "0"), 10, 64)
}

// Storage tells whose limits hold for an entity, or would if this Client created it. While the entity moves, those are
// the cluster's. It asks as [Client.MaxEntityBytes] does.
func (c *Client) Storage(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) (v1alpha1.Storage, error) {
	switch head, err := c.tryWrite(ctx, kind, ref); {
	case err != nil:
		return "", err
	case sizeOf(head).InBucket:
		return v1alpha1.StorageBucket, nil
	}
	return v1alpha1.StorageCluster, nil
}

// tryWrite returns the head as a dry run leaves it. Its errors are public.
func (c *Client) tryWrite(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) (v1alpha1.Head, error) {
	if err := cmp.Or(c.checkOpen(), checkKind(kind), ref.check()); err != nil {
		return nil, err
	}
	head := storage.NewHead(kind)
	dryRun := func(request *rest.Request) error {
		request.Param("dryRun", metav1.DryRunAll).WarningHandler(rest.NoWarnings{}).MaxRetries(0)
		return request.Do(ctx).Into(head)
	}
	// The webhook fills in the annotation, if a dry run submits it empty.
	body := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:""}}}`, budget.LimitAnnotation)
	patch := c.api.Patch(types.MergePatchType).Namespace(ref.Namespace).Resource(kind.Resource()).Name(ref.Name)
	err := dryRun(patch.Body(body))
	if apierrors.IsNotFound(err) {
		head.SetAnnotations(map[string]string{budget.LimitAnnotation: ""})
		storage.SetStorage(head, c.storage)
		create, _ := c.store.Create(ref.ofKind(kind), head) // An empty head can always be encoded.
		err = dryRun(create)
	}
	return head, public(writes.Explain(err))
}
