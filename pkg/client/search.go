package client

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

// A Query is what to search for.
type Query struct {
	// Text is plain words, with no operators.
	Text string
	// Limit is the greatest number of hits, from 1 to 1000. 0 means 10.
	Limit int32
	// Where is a CEL expression that narrows what is searched, as in a View's select.
	Where string
	// HalfLife, such as "30d", takes the place of the entity's spec.search.halfLife. With "0", age does not count.
	HalfLife string
}

func (q Query) rule() view.Across {
	search := v1alpha1.SelectSearch{Query: q.Text, Limit: q.Limit, HalfLife: q.HalfLife}
	return view.Across{Search: search, Where: q.Where}
}

// Search returns the items of a Memories or the messages of a Transcript that best match a query, best first.
// Unlike a View's search, it gives the hits alone, without the rest of their tool groups.
//
// Only the manager has an embedder, so an entity with spec.search.semantic is searched there, with or without
// [WithDataAPI]. If the manager does not serve this user, the search goes by words and says so in WordsOnly.
func (c *Client) Search(ctx context.Context, kind v1alpha1.EntityKind, ref Ref, query Query) (Capture, error) {
	if err := checkKind(kind); err != nil {
		return Capture{}, err
	}
	rule := &v1alpha1.Select{Where: query.Where, Search: new(query.rule().Search)}
	source := v1alpha1.ViewSource{Name: ref.Name, Select: rule}
	if target := (&v1alpha1.SourceReference{Name: ref.Name, ID: ref.ID}); kind == v1alpha1.KindMemories {
		source.Memories = target
	} else {
		source.Transcript = target
	}
	v := inlineView(ref.Namespace, v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{source}})
	if err := c.checkCapture(v); err != nil {
		return Capture{}, ofArgument(err)
	}
	inManager := func() (Capture, error) { return c.searchInManager(ctx, ref.ofKind(kind), ref.ID, query) }
	return c.preferManager(inManager, func(c *Client) (Capture, error) {
		found, err := c.captureHere(ctx, v, view.Options{HitsOnly: true})
		if errors.Is(err, ErrTargetNotFound) {
			return Capture{}, public(errGone(ref.ofKind(kind)))
		}
		return found, ofArgument(err)
	})
}

// SearchAll is [Client.Search] in all the entities of a kind that match a label selector, such as "user=zoe".
// They are ranked as one text, so their scores compare. A hit's Source is the name of its entity, and the basis lists
// the entities that have a hit.
//
// Through the data API, it searches those that the user may search. Otherwise the user must be able to list them all.
func (c *Client) SearchAll(
	ctx context.Context, kind v1alpha1.EntityKind, namespace, selector string, query Query,
) (Capture, error) {
	_, err := parseSelector(namespace, selector)
	if err = errors.Join(c.checkOpen(), checkKind(kind), err, public(query.rule().Validate())); err != nil {
		return Capture{}, err
	}
	across := shape.SearchAcross{Search: query.shape(), Kind: kind, Selector: selector}
	inManager := func() (Capture, error) { return c.searchAllInManager(ctx, namespace, across) }
	list := func(ctx context.Context, _ func(int64) error) (heads []v1alpha1.Head, err error) {
		options := metav1.ListOptions{LabelSelector: selector}
		err = eachListed(ctx, c, namespace, kind.Resource(), options, func(head v1alpha1.Head) error {
			journal.MarkUnadmitted(head)
			heads = append(heads, head)
			return nil
		})
		return heads, err
	}
	return c.preferManager(inManager, func(c *Client) (Capture, error) {
		found, err := c.capturer.SearchAcross(ctx, namespace, list, query.rule(), view.Options{})
		if err != nil {
			return Capture{}, public(err)
		}
		return DecodeCapture(found)
	})
}

// ofArgument makes a public refusal of a spec speak of a search's arguments, since the caller wrote no spec.
func ofArgument(err error) error {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		// A refusal has its field only as text, such as spec.sources[0].select.where. The last part is the argument.
		refused.Field = refused.Field[strings.LastIndexAny(refused.Field, ".]")+1:]
	}
	return err
}
