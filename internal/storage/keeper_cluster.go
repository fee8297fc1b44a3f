package storage

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// clusterKeeper keeps Pages as custom resources.
type clusterKeeper struct{ *Store }

// NewPage is a Page as the API server, or the data API, has it.
func NewPage(at Place, page archive.Blob) *v1alpha1.Page {
	return &v1alpha1.Page{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Page"},
		ObjectMeta: metav1.ObjectMeta{Namespace: at.Namespace, Name: page.Name, Labels: naming.Labels(at.Subject)},
		Spec:       v1alpha1.PageSpec{Subject: at.Subject, Data: page.Data},
	}
}

func (k clusterKeeper) Get(ctx context.Context, at Place, name string) (string, error) {
	direct := func() *rest.Request { return k.rest.Get().Namespace(at.Namespace).Resource("pages").Name(name) }
	viaDataAPI := func() *rest.Request { return at.ref().InDataAPI(k.rest.Get(), "pages", name) }
	var page v1alpha1.Page
	err := decode(k.pageDetour.read(ctx, direct, viaDataAPI), &page)
	// A name holds only a digest of its entity, and the data API gives a Page to whoever may read that entity.
	if err == nil && page.Spec.Subject != at.Subject {
		return "", NoPage(name)
	}
	return page.Spec.Data, err
}

func (k clusterKeeper) Put(ctx context.Context, at Place, page archive.Blob) error {
	if naming.IsLarge(page.Name) {
		return refusal.TooLarge("", "Page %s holds a value that is too large for etcd", page.Name)
	}
	_, err := k.create(ctx, "pages", NewPage(at, page))
	return err
}

// List makes the API server go through all the Pages of the namespace.
func (k clusterKeeper) List(ctx context.Context, at Place) ([]Listed, error) {
	request := k.rest.Get().Namespace(at.Namespace).Resource("pages").SetHeader("Accept", metadataListOnly)
	body, err := request.Param("labelSelector", v1alpha1.LabelOwner+"="+naming.Owner(at.Subject)).Do(ctx).Raw()
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	pages := make([]Listed, len(list.Items))
	for i, page := range list.Items {
		pages[i] = Listed{page.Name, page.CreationTimestamp.Time, page.UID}
	}
	return pages, nil
}

func (k clusterKeeper) Delete(ctx context.Context, at Place, page Listed) error {
	request := k.rest.Delete().Namespace(at.Namespace).Resource("pages").Name(page.Name)
	if page.UID != "" {
		request.Body(metav1.NewPreconditionDeleteOptions(string(page.UID)))
	}
	return client.IgnoreNotFound(request.Do(ctx).Error())
}
