package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	*allHeads
	logger logr.Logger
}

func (c census) run(ctx context.Context) {
	ctx = logr.NewContext(ctx, c.logger)
	namespaces := c.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if err := c.check(ctx, namespace); err != nil && ctx.Err() == nil {
			c.logger.Error(err, "The census failed, and waits for its next time", "namespace", namespace)
		}
	}
}

// check has the cleanup inspect each entity whose numbers are wrong, and deletes what has long had no head.
func (c census) check(ctx context.Context, namespace string) error {
	stocks, err := c.count(ctx, namespace)
	if err != nil {
		return err
	}
	isMiscounted := func(head v1alpha1.Head) bool {
		stock := stocks[ownerOf(head)]
		delete(stocks, ownerOf(head)) // What is left in the end has no head.
		return !stock.Matches(head)
	}
	inspections := 0
	err = c.each(ctx, namespace, isMiscounted, func(p *pass) {
		inspections++
		p.inspectionWanted.Store(true)
		p.wakeCleanup(p.key, p.pacing.turn(upkeep.Idle))
	})
	if err != nil {
		return err
	}
	c.logger.Info("Counted Pages and Records",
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
				stocks[key] = withObjects(stocks[key], kind, object)
			}
			if next = list.Continue; next == "" {
				break
			}
		}
	}
	return stocks, nil
}

func withObjects(stock upkeep.Stock, kind string, objects ...objectMetadata) upkeep.Stock {
	tally := &stock.Records
	if kind == "Page" {
		tally = &stock.Pages
	}
	for _, object := range objects {
		tally.Add(object.CreationTimestamp.Time)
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
		stock, objects = withObjects(stock, kind, owned...), append(objects, owned...)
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
	c.logger.Info("Deleting Pages and Records that have had no head for a day",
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
