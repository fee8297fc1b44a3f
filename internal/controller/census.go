package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	// firstCensus is late enough to stay out of a new leader's way, and early enough if leaders change often.
	firstCensus  = 15 * time.Minute
	censusPeriod = 12 * time.Hour
	// namesPerList bounds memory, since annotations can make even metadata large.
	namesPerList = 250
)

// census counts the stored Pages and Records twice a day, by their metadata, to find what no head shows:
// objects whose head never came, and entities that have lost a Page or gained objects behind the manager's back.
// It is one pass for all entities, and sends no request for one whose numbers are right.
type census struct {
	deps
	trackers []*headTracker
	logger   logr.Logger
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
			if err := c.check(ctx, namespace); err != nil && ctx.Err() == nil {
				c.logger.Error(err, "The census failed, and waits for its next time", "namespace", namespace)
			}
		}
	}
}

// check has the cleanup inspect each entity whose numbers are wrong, and deletes what has long had no head.
func (c census) check(ctx context.Context, namespace string) error {
	stocks, err := c.count(ctx, namespace)
	if err != nil {
		return err
	}
	inspections := 0
	for _, t := range c.trackers {
		err := t.each(ctx, namespace, func(head v1alpha1.Head) error {
			stock := stocks[ownerOf(head)]
			delete(stocks, ownerOf(head))
			if stock.Matches(head) {
				return nil
			}
			inspections++
			p, err := t.load(ctx, client.ObjectKeyFromObject(head))
			if p != nil {
				p.inspectionWanted.Store(true)
				t.wakeCleanup(p.key, t.pacing.turn(upkeep.Idle))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	log.FromContext(ctx).Info("Counted Pages and Records",
		"namespace", namespace, "inspections", inspections, "withoutHead", len(stocks))
	for orphan, stock := range stocks {
		if stock.IsAbandoned(c.Clock.Now()) {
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

func withObject(stock upkeep.Stock, kind string, object objectMetadata) upkeep.Stock {
	if kind == "Page" {
		stock.Pages.Add(object.CreationTimestamp.Time)
	} else {
		stock.Records.Add(object.CreationTimestamp.Time)
	}
	return stock
}

// deleteAbandoned deletes the objects of an owner that the informers have no head for.
// A count takes time and informers can trail, so it first reads the objects and the head from the API server.
func (c census) deleteAbandoned(ctx context.Context, orphan owner) error {
	var stock upkeep.Stock
	var objects []objectMetadata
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
	if len(objects) == 0 || !stock.IsAbandoned(c.Clock.Now()) {
		return nil
	}
	subject, err := c.subjectOf(ctx, objects[0])
	if err != nil || naming.Owner(subject) != orphan.label {
		return client.IgnoreNotFound(err)
	}
	head, err := c.Store.Head(ctx, storage.Ref{Kind: subject.Kind, Namespace: orphan.namespace, Name: subject.Name})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && ownerOf(head) == orphan {
		return nil // the head has come after all
	}
	log.FromContext(ctx).Info("Deleting Pages and Records that have had no head for a day",
		"namespace", orphan.namespace, "kind", subject.Kind, "name", subject.Name,
		"pages", stock.Pages.Count, "records", stock.Records.Count)
	return c.deleteAll(ctx, objects)
}

// subjectOf reads which entity a Page or Record belongs to. A label holds only part of its name.
func (c census) subjectOf(ctx context.Context, object objectMetadata) (v1alpha1.Subject, error) {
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
