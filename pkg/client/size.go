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
)

// A Size is how much an entity holds at one basis.
type Size struct {
	Basis Basis `json:"basis"`
	// Count is the number of items or messages.
	Count int64 `json:"count"`
	// Bytes is what the content and the receipts count against [Client.MaxEntityBytes].
	Bytes int64 `json:"bytes"`
}

// Size reads the entity's current size, at the cost of one GET.
func (e *entity) Size(ctx context.Context) (Size, error) {
	return read(ctx, e, func(s *storage.Snapshot) (Size, error) {
		return Size{Basis: basisOf(s.Head), Count: s.State.Count, Bytes: s.State.Bytes}, nil
	})
}

// MaxEntityBytes asks the manager for its --max-entity-bytes: a write that would take an entity past that size is
// [ErrTooLarge]. The limit is the same for all entities. It is 0 if the manager is too old to tell.
//
// The question is a dry run of a write to the entity that ref names, which need not exist, and stores nothing.
// The caller needs the verb patch on that entity, and also create if there is none.
func (c *Client) MaxEntityBytes(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) (int64, error) {
	if err := c.checkOpen(); err != nil {
		return 0, err
	}
	if err := checkKind(kind); err != nil {
		return 0, err
	}
	if err := ref.check(); err != nil {
		return 0, err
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
		create, _ := c.store.Create(ref.ofKind(kind), head) // An empty head can always be encoded.
		err = dryRun(create)
	}
	if err != nil {
		return 0, public(explain(err))
	}
	return strconv.ParseInt(cmp.Or(head.GetAnnotations()[budget.LimitAnnotation], "0"), 10, 64)
}
