package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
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

// An inventory is what the census has found under one owner.
type inventory struct {
	upkeep.Stock
	// subject comes from a key in the bucket. Without one it is read from sample, a Page or a Record.
	subject v1alpha1.Subject
	sample  struct{ kind, name string }
}

// check has the cleanup inspect each entity whose numbers are wrong, and deletes what has long had no head.
func (c census) check(ctx context.Context, namespace string) error {
	found, err := c.countObjects(ctx, namespace)
	if err != nil {
		return err
	}
	// If the bucket is down, its entities look miscounted, and the others are served all the same.
	err = c.Bucket.Each(ctx, namespace, func(at storage.Place, page storage.Listed) {
		key := owner{at.Namespace, naming.Owner(at.Subject)}
		held := found[key]
		held.AddInBucket(page.Created, at.Stay)
		held.subject = at.Subject
		found[key] = held
	})
	misplaced := sets.New[owner]()
	isMiscounted := func(head v1alpha1.Head) bool {
		held := found[ownerOf(head)]
		delete(found, ownerOf(head)) // What is left in the end has no head.
		if held.IsMisplaced(head.GetState()) {
			misplaced.Insert(ownerOf(head))
			return true
		}
		return !held.Matches(head)
	}
	inspections := 0
	if err := c.each(ctx, namespace, isMiscounted, func(p *pass) {
		inspections++
		p.inspectionWanted.Store(true)
		p.wakeCleanup(p.key, p.pacing.turn(upkeep.Idle))
		if misplaced.Has(ownerOf(p.head)) {
			_, failure := p.Writes.Ask(ctx, p.head, v1alpha1.ManagerRequest{Moving: new(true)})
			err = errors.Join(err, ignoreOutdated(failure))
		}
	}); err != nil {
		return err
	}
	c.logger.Info("Counted Pages and Records",
		"namespace", namespace, "inspections", inspections, "withoutHead", len(found))
	for orphan, held := range found {
		if held.IsAbandoned(c.Clock.Now()) {
			err = errors.Join(err, c.deleteAbandoned(ctx, orphan, held))
		}
	}
	return err
}

func (c census) countObjects(ctx context.Context, namespace string) (map[owner]inventory, error) {
	found := map[owner]inventory{}
	for _, kind := range []string{"Page", "Record"} {
		for next := ""; ; {
			list := metadataList(kind)
			err := c.live.List(ctx, list, client.InNamespace(namespace), client.HasLabels{v1alpha1.LabelOwner},
				client.Limit(namesPerList), client.Continue(next))
			if err != nil {
				return nil, fmt.Errorf("listing %ss: %w", kind, err)
			}
			for _, object := range list.Items {
				key := owner{object.Namespace, object.Labels[v1alpha1.LabelOwner]}
				held := found[key]
				tally := &held.Records
				if kind == "Page" {
					tally = &held.Pages
				}
				tally.Add(object.CreationTimestamp.Time)
				held.sample.kind, held.sample.name = kind, object.Name
				found[key] = held
			}
			if next = list.Continue; next == "" {
				break
			}
		}
	}
	return found, nil
}

// deleteAbandoned deletes the objects of an owner that the informers have no head for.
// A count takes time and informers can trail, so it first lists the objects again, and then reads the head.
func (c census) deleteAbandoned(ctx context.Context, orphan owner, held inventory) error {
	subject, err := c.subjectOf(ctx, orphan, held)
	if err != nil || naming.Owner(subject) != orphan.label {
		return client.IgnoreNotFound(err)
	}
	var stock upkeep.Stock
	records, err := c.listRecords(ctx, orphan)
	if err != nil {
		return err
	}
	for _, record := range records {
		stock.Records.Add(record.CreationTimestamp.Time)
	}
	pages, err := c.listPages(ctx, storage.Place{Namespace: orphan.namespace, Subject: subject}, c.Bucket != nil)
	if err != nil {
		return err
	}
	for _, listed := range pages {
		for _, page := range listed {
			stock.Pages.Add(page.Created)
		}
	}
	head, err := c.Store.Head(ctx, storage.Ref{Kind: subject.Kind, Namespace: orphan.namespace, Name: subject.Name})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && ownerOf(head) == orphan || !stock.IsAbandoned(c.Clock.Now()) {
		return nil // the head has come after all, or is about to
	}
	c.logger.Info("Deleting Pages and Records that have had no head for a day",
		"namespace", orphan.namespace, "kind", subject.Kind, "name", subject.Name,
		"pages", stock.Pages.Count, "records", stock.Records.Count)
	return errors.Join(c.deleteAll(ctx, records), c.deletePages(ctx, pages))
}

// subjectOf tells which entity an inventory belongs to. A label holds only part of its name.
func (c census) subjectOf(ctx context.Context, orphan owner, held inventory) (v1alpha1.Subject, error) {
	key := client.ObjectKey{Namespace: orphan.namespace, Name: held.sample.name}
	switch {
	case held.InBucket > 0:
		return held.subject, nil
	case held.sample.kind == "Page":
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
