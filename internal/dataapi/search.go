package dataapi

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// maxSearched bounds the entities that a selector may match.
const maxSearched = 5000

// headsPerList bounds what is in memory at once, since a head's annotations may have 256 KiB.
const headsPerList = 250

func search(c *call, _ none, body shape.Search) (shape.Hits, error) {
	if err := c.awaitTurn(); err != nil {
		return shape.Hits{}, err
	}
	query := client.Query{Text: body.Query, Limit: body.Limit, Where: body.Where, HalfLife: body.HalfLife}
	return display.HitsOf(c.client().Search(c.ctx, c.ref.Kind, c.entity(), query))
}

func searchAcross(c *call, _ none, body shape.SearchAcross) (shape.NamedHits, error) {
	selector, err := labels.Parse(body.Selector)
	switch {
	case body.Kind != v1alpha1.KindMemories && body.Kind != v1alpha1.KindTranscript:
		return shape.NamedHits{}, refusal.Invalid("kind", "must be Memories or Transcript")
	case err != nil:
		return shape.NamedHits{}, refusal.Invalid("selector", "%.300s", err)
	}
	if err := c.awaitTurn(); err != nil {
		return shape.NamedHits{}, err
	}
	list := func(ctx context.Context, hold func(int64) error) ([]v1alpha1.Head, error) {
		return c.searchableHeads(ctx, body.Kind, selector, hold)
	}
	rule := v1alpha1.SelectSearch{Query: body.Query, Limit: body.Limit, HalfLife: body.HalfLife}
	across := view.Across{Search: rule, Where: body.Where}
	found, err := c.Capturer.SearchAcross(c.ctx, c.ref.Namespace, list, across, view.Options{MaxBytes: hosted.MaxBytes})
	if err == nil {
		err = c.place.Hold(hosted.Copies * view.Size(found))
	}
	if err != nil {
		return shape.NamedHits{}, err
	}
	return display.NamedHitsOf(client.DecodeCapture(found))
}

// A headVersion names one version of a head.
type headVersion struct{ name, resourceVersion string }

// searchableHeads returns the current heads that match a selector, less those that the caller may not search.
// Those are left out and not refused, since a refusal would tell that they exist and have these labels.
func (c *call) searchableHeads(
	ctx context.Context, kind v1alpha1.EntityKind, selector labels.Selector, hold func(int64) error,
) ([]v1alpha1.Head, error) {
	versions, err := c.listVersions(ctx, kind, selector)
	if err != nil {
		return nil, err
	}
	maySearch := func(name string) error {
		return c.allow("create", GroupVersion.Group, kind.Resource()+"/search", name)
	}
	maySearchAll := maySearch("") == nil
	heads := make([]v1alpha1.Head, len(versions))
	var lookups []int
	for i, version := range versions {
		if heads[i] = c.informedHead(ctx, kind, version); heads[i] == nil || !maySearchAll {
			lookups = append(lookups, i)
		}
	}
	err = storage.InParallel(ctx, lookups, func(ctx context.Context, i int) (err error) {
		if !maySearchAll {
			err = maySearch(versions[i].name)
		}
		if err == nil && heads[i] == nil {
			ref := storage.Ref{Kind: kind, Namespace: c.ref.Namespace, Name: versions[i].name}
			if heads[i], err = c.Store.Head(ctx, ref); err == nil {
				err = hold(int64(journal.Size(heads[i].GetState().Journal)))
			}
		}
		if refusal.Is(err, v1alpha1.ReasonForbidden) || apierrors.IsNotFound(err) {
			heads[i], err = nil, nil
		}
		return err
	})
	return slices.DeleteFunc(heads, func(head v1alpha1.Head) bool { return head == nil }), err
}

// listVersions asks the API server, and not the informer, so that a search sees every write that has returned.
func (c *call) listVersions(
	ctx context.Context, kind v1alpha1.EntityKind, selector labels.Selector,
) (versions []headVersion, _ error) {
	options := &ctrlclient.ListOptions{Namespace: c.ref.Namespace, LabelSelector: selector, Limit: headsPerList}
	for {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(string(kind) + "List"))
		if err := c.live.List(ctx, &page, options); err != nil {
			return nil, err
		}
		for _, head := range page.Items {
			versions = append(versions, headVersion{head.Name, head.ResourceVersion})
		}
		if len(versions) > maxSearched {
			return nil, refusal.TooLarge("selector", "matches more than %d entities; narrow it", maxSearched)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			slices.SortFunc(versions, func(a, b headVersion) int { return strings.Compare(a.name, b.name) })
			return versions, nil
		}
	}
}

// informedHead returns the informer's head, which must not be changed, or nil unless it has exactly this version.
func (c *call) informedHead(ctx context.Context, kind v1alpha1.EntityKind, version headVersion) v1alpha1.Head {
	head, key := storage.NewHead(kind), ctrlclient.ObjectKey{Namespace: c.ref.Namespace, Name: version.name}
	err := c.informers.Get(ctx, key, head, ctrlclient.UnsafeDisableDeepCopy)
	if err != nil || head.GetResourceVersion() != version.resourceVersion {
		return nil
	}
	return head
}
