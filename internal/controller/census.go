package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	// firstCensus keeps the census out of a new leader's way, and comes soon enough for one that is often replaced.
	firstCensus  = 15 * time.Minute
	censusPeriod = 12 * time.Hour
	// namesPerList bounds memory, since annotations can make even metadata large.
	namesPerList = 250
)

// census counts the stored Pages and Records twice a day, by their metadata, to find what no head shows:
// objects whose head never came, and entities that have lost a Page or gained objects behind the manager's back.
// It is one pass for all entities, and sends no request for one whose numbers are right.
type census struct {
	base
	kinds  []*heads
	logger logr.Logger
}

// Start implements manager.Runnable, and so runs in the leader alone.
func (c census) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, c.logger)
	namespaces := c.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	timer := c.Clock.NewTimer(firstCensus)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C():
			timer.Reset(censusPeriod)
		}
		for _, namespace := range namespaces {
			if err := c.take(ctx, namespace); err != nil && ctx.Err() == nil {
				c.logger.Error(err, "The census failed, and waits for its next time", "namespace", namespace)
			}
		}
	}
}

func (c census) take(ctx context.Context, namespace string) error {
	stocks, err := c.count(ctx, namespace)
	if err != nil {
		return err
	}
	inspections := 0
	for _, h := range c.kinds {
		err := h.each(ctx, namespace, func(head v1alpha1.Head) error {
			stock := stocks[ownerOf(head)]
			delete(stocks, ownerOf(head))
			if stock.Matches(head) {
				return nil
			}
			inspections++
			return h.requestInspection(ctx, head)
		})
		if err != nil {
			return err
		}
	}
	log.FromContext(ctx).Info("Counted Pages and Records",
		"namespace", namespace, "inspections", inspections, "withoutHead", len(stocks))
	for orphan, stock := range stocks {
		if stock.IsAbandoned(c.clock.Now()) {
			err = errors.Join(err, c.deleteAbandoned(ctx, orphan))
		}
	}
	return err
}

func (c census) count(ctx context.Context, namespace string) (map[owner]upkeep.Stock, error) {
	stocks := map[owner]upkeep.Stock{}
	for _, kind := range ownedKinds {
		for next := ""; ; {
			list := metadataList(kind)
			err := c.live.List(ctx, list, client.InNamespace(namespace), client.HasLabels{v1alpha1.LabelOwner},
				client.Limit(namesPerList), client.Continue(next))
			if err != nil {
				return nil, fmt.Errorf("listing %ss: %w", kind, err)
			}
			for _, object := range list.Items {
				key := owner{object.Namespace, object.Labels[v1alpha1.LabelOwner]}
				stocks[key] = withObject(stocks[key], kind, object)
			}
			if next = list.Continue; next == "" {
				break
			}
		}
	}
	return stocks, nil
}

func withObject(stock upkeep.Stock, kind string, object metav1.PartialObjectMetadata) upkeep.Stock {
	if kind == "Page" {
		stock.Pages.Add(object.CreationTimestamp.Time)
	} else {
		stock.Records.Add(object.CreationTimestamp.Time)
	}
	return stock
}

func (h *heads) requestInspection(ctx context.Context, head v1alpha1.Head) error {
	_, e, err := h.load(ctx, client.ObjectKeyFromObject(head))
	if e != nil {
		e.inspectionWanted.Store(true)
		h.janitor.ring(ctx, head, h.pacing.turn(upkeep.Idle))
	}
	return err
}

// deleteAbandoned deletes the objects of an owner that the informers have no head for.
// A count takes time and informers can trail, so it first asks the API server for both again.
func (c census) deleteAbandoned(ctx context.Context, orphan owner) error {
	var stock upkeep.Stock
	var objects []metav1.PartialObjectMetadata
	for _, kind := range ownedKinds {
		owned, err := c.listOwned(ctx, orphan, kind)
		if err != nil {
			return err
		}
		for _, object := range owned {
			stock = withObject(stock, kind, object)
		}
		objects = append(objects, owned...)
	}
	if len(objects) == 0 || !stock.IsAbandoned(c.clock.Now()) {
		return nil
	}
	subject, err := c.subjectOf(ctx, objects[0])
	if err != nil || naming.Owner(subject) != orphan.label {
		return client.IgnoreNotFound(err)
	}
	head, err := c.Store.Head(ctx, storage.Ref{Kind: subject.Kind, Namespace: orphan.namespace, Name: subject.Name})
	if err == nil && ownerOf(head) == orphan || err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	log.FromContext(ctx).Info("Deleting Pages and Records that have had no head for a day", "namespace", orphan.namespace,
		"kind", subject.Kind, "name", subject.Name, "pages", stock.Pages.Count, "records", stock.Records.Count)
	return c.deleteAll(ctx, objects)
}

// subjectOf reads which entity a Page or Record belongs to. A label holds only part of its name.
func (c census) subjectOf(ctx context.Context, object metav1.PartialObjectMetadata) (v1alpha1.Subject, error) {
	key := client.ObjectKeyFromObject(&object)
	if object.Kind == "Page" {
		var page v1alpha1.Page
		err := c.live.Get(ctx, key, &page)
		return page.Spec.Subject, err
	}
	var record v1alpha1.Record
	if err := c.live.Get(ctx, key, &record); err != nil || record.Spec.Subject == nil {
		return v1alpha1.Subject{}, err
	}
	return *record.Spec.Subject, nil
}
