package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Scope is the part of a source that a View may use: all of it, or its keys in their order.
type Scope struct {
	spec   v1alpha1.ViewSource
	source Source
	keys   sets.Set[string]
	// fixed holds the units of a scope with keys, once they are read.
	fixed []unit
}

// NewScope reads nothing yet.
func NewScope(spec v1alpha1.ViewSource, source Source) *Scope {
	return &Scope{spec: spec, source: source, keys: sets.New(spec.Keys...)}
}

// Scopes returns the scope of each of a View's sources, by name.
func Scopes(spec v1alpha1.ViewSpec, sources []Source) map[string]*Scope {
	scopes := map[string]*Scope{}
	for i, source := range spec.Sources {
		scopes[source.Name] = NewScope(source, sources[i])
	}
	return scopes
}

// placed is an item with its position in a scope.
type placed struct {
	Item
	position int64
	// score is set for a hit.
	score *float64
}

// unit is items that are selected and dropped together: a tool group, or a single item.
type unit struct {
	items []placed
	// partial marks a tool group whose call was never stored, or which the scope cuts.
	partial bool
}

func (u unit) start() int64 { return u.items[0].position }

func (s *Scope) whole() bool { return s.spec.Keys == nil }

func (s *Scope) has(item Item) bool { return s.whole() || named(s.keys, item) }

func named(keys sets.Set[string], item Item) bool {
	return keys.Has(item.Key) || item.MemoryID != "" && keys.Has(item.MemoryID)
}

// Read returns the item with a key, or an error that names it.
func (s *Scope) Read(key string) (Item, error) {
	item, found, err := s.source.Read(key)
	target := TargetOf(s.spec)
	switch {
	case err != nil:
		return Item{}, err
	case !found:
		return Item{}, refusal.New(v1alpha1.ReasonTargetNotFound, "", "the source %q, %s %q, has no entry %q; add it there, or take it out of the View",
			s.spec.Name, target.Kind, target.Name, key)
	case !s.has(item):
		return Item{}, refusal.New(v1alpha1.ReasonTargetNotFound, "", "%q is not among the keys of the source %q", key, s.spec.Name)
	}
	return item, nil
}

// Items returns every item of the scope, in order.
func (s *Scope) Items() ([]Item, error) {
	if s.whole() {
		size, err := s.source.Len()
		if err != nil {
			return nil, err
		}
		return s.source.Range(0, size)
	}
	var items []Item
	seen := sets.New[string]()
	for i, key := range s.spec.Keys {
		item, err := s.Read(key)
		if err != nil {
			return nil, refusal.At("keys", i, err)
		}
		if !seen.Has(item.identity()) {
			seen.Insert(item.identity())
			items = append(items, item)
		}
	}
	return items, nil
}

func (s *Scope) size() (int64, error) {
	if s.whole() {
		return s.source.Len()
	}
	return int64(len(s.spec.Keys)), nil
}

// units returns, in order, the units that start at a position from from and below to.
func (s *Scope) units(from, to int64) (units []unit, err error) {
	conversation, grouped := s.source.(Conversation)
	switch {
	case !s.whole():
		units, err = s.fixedUnits()
	case grouped:
		units, err = groupsIn(conversation, from, to)
	default:
		var items []Item
		items, err = s.source.Range(from, to)
		for i, item := range items {
			units = append(units, unit{items: []placed{{Item: item, position: from + int64(i)}}})
		}
	}
	return slices.DeleteFunc(units, func(u unit) bool { return u.start() < from || u.start() >= to }), err
}

// fixedUnits puts each tool group where the keys first name one of its messages.
func (s *Scope) fixedUnits() ([]unit, error) {
	if s.fixed != nil {
		return slices.Clone(s.fixed), nil
	}
	items, err := s.Items()
	if err != nil {
		return nil, err
	}
	seen := sets.New[string]()
	for position, item := range items {
		if seen.Has(item.identity()) {
			continue
		}
		u, err := s.unitOf(item)
		if err != nil {
			return nil, err
		}
		for i := range u.items {
			u.items[i].position = int64(position)
			seen.Insert(u.items[i].identity())
		}
		s.fixed = append(s.fixed, u)
	}
	return slices.Clone(s.fixed), nil
}

// unitOf returns the unit that holds an item. Only messages get their positions.
func (s *Scope) unitOf(item Item) (unit, error) {
	conversation, grouped := s.source.(Conversation)
	if !grouped {
		return unit{items: []placed{{Item: item}}}, nil
	}
	units, err := groupsIn(conversation, item.Message.Index, item.Message.Index+1)
	if err != nil {
		return unit{}, err
	}
	u := units[0]
	u.partial = u.partial || slices.ContainsFunc(u.items, func(p placed) bool { return !s.has(p.Item) })
	return u, nil
}

func groupsIn(conversation Conversation, from, to int64) ([]unit, error) {
	count, err := conversation.Len()
	if err != nil {
		return nil, err
	}
	groups, err := transcript.GroupsIn(conversation.Messages, count, from, to)
	units := make([]unit, len(groups))
	for i, group := range groups {
		units[i].partial = len(group.Orphaned) > 0
		for _, m := range group.Messages {
			units[i].items = append(units[i].items, placed{Item: MessageItem(m), position: m.Index})
		}
	}
	return units, err
}
