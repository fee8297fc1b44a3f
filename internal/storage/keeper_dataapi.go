package storage

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// dataAPIKeeper is how a client reaches the bucket: through the manager, by its rights on each entity.
// Only a restore puts and deletes, and no client lists.
type dataAPIKeeper struct{ rest rest.Interface }

func (k dataAPIKeeper) Get(ctx context.Context, at Place, name string) (string, error) {
	var page v1alpha1.Page
	err := decode(at.ref().InDataAPI(k.rest.Get(), "pages", name).Do(ctx), &page)
	return page.Spec.Data, explainUnserved(err)
}

func (k dataAPIKeeper) Put(ctx context.Context, at Place, page archive.Blob) error {
	body := []byte(value.Marshal(v1alpha1.PageSpec{Subject: at.Subject, Data: page.Data}))
	request := at.ref().InDataAPI(k.rest.Post(), "pages", page.Name).SetHeader("Content-Type", "application/json")
	return explainUnserved(request.Body(body).Do(ctx).Error())
}

func (dataAPIKeeper) List(context.Context, Place) ([]Listed, error) {
	return nil, errors.ErrUnsupported
}

func (k dataAPIKeeper) Delete(ctx context.Context, at Place, page Listed) error {
	request := at.ref().InDataAPI(k.rest.Delete(), "pages", page.Name).Param("id", at.Subject.ID)
	return explainUnserved(request.Do(ctx).Error())
}

// explainUnserved keeps the 404 of a cluster without the data API from passing for a missing Page.
func explainUnserved(err error) error {
	switch {
	case !IsUnserved(err):
		return Refused(err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the entity is in the bucket, which is reached through the data API: %w", Refused(err))
	}
	return refusal.New(v1alpha1.ReasonBusy, "", "the entity is in the bucket, which is reached through the data API, "+
		"and that is not served; check that Mnemo's manager is running and ready: %v", err)
}
