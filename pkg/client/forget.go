package client

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A ForgetPlan is what [Client.Forget] removes.
type ForgetPlan struct {
	Namespace string `json:"namespace"`
	// Objects are in the order of their removal. The entities come last, so that after an interruption
	// a new plan still finds what refers to them.
	Objects []Object `json:"objects"`
}

// PlanForget finds everything that holds the text of one user, and changes nothing. That is:
//   - the entities that match a label selector, such as "user=zoe", with their Pages and Records;
//   - the Views, commands and Custom Records that match it too;
//   - the Views that have one of those entities as a source, and the commands that have one as their target;
//   - the Custom Records whose tree or context has commits of those entities, and of no other.
//
// The selector must not be empty. If an entity has deletionProtection, the error is [ErrForbidden].
// The caller needs list on all of those kinds.
func (c *Client) PlanForget(ctx context.Context, namespace, selector string) (ForgetPlan, error) {
	parsed, err := parseSelector(namespace, selector)
	if err != nil {
		return ForgetPlan{}, err
	}
	if parsed.Empty() {
		return ForgetPlan{}, invalid("selector", "is empty, and would match everything; give a label such as user=zoe")
	}
	s := &forgetSearch{client: c, namespace: namespace, selector: parsed, entities: map[Object]string{}}
	plan := ForgetPlan{Namespace: namespace, Objects: []Object{}}
	for _, find := range []func(context.Context) ([]Object, error){s.heads, s.records, s.views, s.commands} {
		found, err := find(ctx)
		if err != nil {
			return ForgetPlan{}, public(err)
		}
		plan.Objects = append(found, plan.Objects...)
	}
	return plan, nil
}

// Forget removes the objects of a plan, and returns once all of them are gone. It spares a namesake of any.
// After an error it is safe to repeat, with the same plan or a new one. The caller needs get and delete on each.
func (c *Client) Forget(ctx context.Context, plan ForgetPlan) error {
	if err := c.checkOpen(); err != nil {
		return err
	}
	isEntity := func(o Object) bool { return checkKind(v1alpha1.EntityKind(o.Kind)) == nil }
	others := slices.DeleteFunc(slices.Clone(plan.Objects), isEntity)
	entities := slices.DeleteFunc(slices.Clone(plan.Objects), func(o Object) bool { return !isEntity(o) })
	each := func(objects []Object, do func(context.Context, string, Object) error) error {
		return storage.InParallel(ctx, objects, func(ctx context.Context, o Object) error {
			return do(ctx, plan.Namespace, o)
		})
	}
	if err := each(others, c.remove); err != nil {
		return public(err)
	}
	if err := each(entities, c.remove); err != nil {
		return public(err)
	}
	return public(each(plan.Objects, c.awaitRemoval))
}

// forgetSearch finds the objects of a ForgetPlan.
type forgetSearch struct {
	client    *Client
	namespace string
	selector  labels.Selector
	// entities has the id of each entity that matches, by its kind and name.
	entities map[Object]string
}

func objectOf(kind string, object metav1.Object) Object {
	return Object{Kind: kind, Name: object.GetName(), UID: object.GetUID()}
}

func (s *forgetSearch) matches(object metav1.Object) bool {
	return s.selector.Matches(labels.Set(object.GetLabels()))
}

// has reports whether an entity is one of those to forget. An empty id stands for any.
func (s *forgetSearch) has(kind v1alpha1.EntityKind, name, id string) bool {
	own, found := s.entities[Object{Kind: string(kind), Name: name}]
	return found && (id == "" || id == own)
}

// heads includes those that are being deleted already, since Forget must wait for them.
func (s *forgetSearch) heads(ctx context.Context) (found []Object, _ error) {
	var protected []string
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		options := metav1.ListOptions{LabelSelector: s.selector.String()}
		err := eachListed(ctx, s.client, s.namespace, kind.Resource(), options, func(head v1alpha1.Head) error {
			found = append(found, objectOf(string(kind), head))
			s.entities[Object{Kind: string(kind), Name: head.GetName()}] = head.GetState().ID
			if head.GetSettings().DeletionProtection && head.GetDeletionTimestamp() == nil {
				protected = append(protected, kind.Resource()+"/"+head.GetName())
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(protected) > 0 {
		return nil, refusal.New(v1alpha1.ReasonForbidden, "spec.deletionProtection",
			"is true for %s; set it to false first. Nothing was removed", strings.Join(protected, ", "))
	}
	return found, nil
}

func (s *forgetSearch) views(ctx context.Context) (found []Object, _ error) {
	reads := func(source v1alpha1.ViewSource) bool {
		m, t := source.Memories, source.Transcript
		return m != nil && s.has(v1alpha1.KindMemories, m.Name, m.ID) ||
			t != nil && s.has(v1alpha1.KindTranscript, t.Name, t.ID)
	}
	err := eachListed(ctx, s.client, s.namespace, "views", metav1.ListOptions{}, func(v *v1alpha1.View) error {
		if s.matches(v) || slices.ContainsFunc(v.Spec.Sources, reads) {
			found = append(found, objectOf("View", v))
		}
		return nil
	})
	return found, err
}

func (s *forgetSearch) commands(ctx context.Context) (found []Object, _ error) {
	for _, kind := range []string{"MemoryApply", "TranscriptAppend"} {
		var all metav1.ListOptions
		err := eachListed(ctx, s.client, s.namespace, resources[kind], all, func(c v1alpha1.Command) error {
			if target, name := c.Target(); s.matches(c) || s.has(target, name, "") {
				found = append(found, objectOf(kind, c))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// records lists the Custom Records and, if there are any, the commits that are in a tree or a context.
func (s *forgetSearch) records(ctx context.Context) (found []Object, _ error) {
	var nodes []records.Node
	objects := map[string]Object{}
	for _, fields := range []string{
		"spec.type=Custom", "spec.type!=Custom,spec.parent!=", "spec.type!=Custom,spec.parent=,spec.origin.contextId!=",
	} {
		options := metav1.ListOptions{FieldSelector: fields}
		err := eachListed(ctx, s.client, s.namespace, "records", options, func(r *v1alpha1.Record) error {
			nodes, objects[r.Name] = append(nodes, records.NodeOf(r, s.belonging(r))), objectOf("Record", r)
			return nil
		})
		if err != nil || len(nodes) == 0 {
			return nil, err
		}
	}
	var subjects []v1alpha1.Subject
	for entity, id := range s.entities {
		subjects = append(subjects, v1alpha1.Subject{Kind: v1alpha1.EntityKind(entity.Kind), Name: entity.Name, ID: id})
	}
	for _, name := range records.Forgotten(records.WithCommitParents(nodes, subjects)) {
		found = append(found, objects[name])
	}
	return found, nil
}

func (s *forgetSearch) belonging(r *v1alpha1.Record) records.Belonging {
	requirements, _ := s.selector.Requirements()
	contradicts := func(wanted labels.Requirement) bool {
		has := labels.Set(r.Labels)
		return has.Has(wanted.Key()) && !wanted.Matches(has)
	}
	switch subject := r.Spec.Subject; {
	case subject != nil && s.has(subject.Kind, subject.Name, ""), subject == nil && s.matches(r):
		return records.Theirs
	case subject != nil, slices.ContainsFunc(requirements, contradicts):
		return records.Others
	}
	return records.Unknown
}
