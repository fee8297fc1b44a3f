package view

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Scope is the part of a source that a View may use: all of it, or its keys in their order.
type Scope struct {
	spec   v1alpha1.ViewSource
	source Source
	reads  *reads
	keys   sets.Set[string]
	// keyed holds the groups of a scope with keys, once they are known.
	keyed []group
}

// NewScope returns the scope of one source. It reads nothing yet.
func NewScope(spec v1alpha1.ViewSource, source Source) *Scope {
	return &Scope{spec: spec, source: source, reads: new(reads), keys: sets.New(spec.Keys...)}
}

// Scopes returns the scope of each of a View's sources, by name. They share their reads.
func Scopes(spec v1alpha1.ViewSpec, sources []Source) map[string]*Scope {
	scopes, shared := map[string]*Scope{}, new(reads)
	for i, source := range spec.Sources {
		scopes[source.Name] = NewScope(source, sources[i])
		scopes[source.Name].reads = shared
	}
	return scopes
}

func (s *Scope) whole() bool { return s.spec.Keys == nil }

func (s *Scope) size() (int64, error) {
	if s.whole() {
		return s.source.Len()
	}
	return int64(len(s.spec.Keys)), nil
}

// Read returns the item with a key, or an error that names it.
func (s *Scope) Read(key string) (Item, error) {
	item, _, err := s.ReadMember(v1alpha1.Member{Key: key})
	return item, err
}

// ReadMember is Read, except that an optional member which the source does not have is no error.
func (s *Scope) ReadMember(m v1alpha1.Member) (item Item, found bool, err error) {
	item, found, err = s.source.Read(m.Key)
	switch {
	case err != nil, !found && m.Optional:
		return Item{}, false, err
	case !found:
		target := TargetOf(s.spec)
		return Item{}, false, refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"the source %q, %s %q, has no entry %q; add it there, or take it out of the View",
			s.spec.Name, target.Kind, target.Name, m.Key)
	case !s.whole() && !s.keys.HasAny(item.Key, item.id()):
		return Item{}, false, refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"%q is not among the keys of the source %q", m.Key, s.spec.Name)
	}
	s.reads.add(s, item)
	return item, true, nil
}

// get returns the item with an id that the source gave.
func (s *Scope) get(id string) (Item, error) {
	if item, found := s.reads.recent[scopedID{s, id}]; found {
		return item, nil
	}
	item, err := s.source.Get(id)
	if err != nil {
		return Item{}, err
	}
	s.reads.add(s, item)
	return item, nil
}

// Items returns every item of the scope, in order. Nothing bounds their size, so a capture does not call it.
func (s *Scope) Items() ([]Item, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	items := make([]Item, len(ids))
	for i, id := range ids {
		if items[i], err = s.get(id); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// ids returns the id of every item of the scope, in order. It fails if one of the keys has no item.
func (s *Scope) ids() ([]string, error) {
	if s.whole() {
		size, err := s.source.Len()
		if err != nil {
			return nil, err
		}
		return s.source.IDs(0, size)
	}
	var ids []string
	seen := sets.New[string]()
	for i, key := range s.spec.Keys {
		if seen.Has(s.source.IDOf(key)) {
			continue
		}
		item, err := s.Read(key)
		if err != nil {
			return nil, refusal.At("keys", i, err)
		}
		if !seen.Has(item.id()) {
			seen.Insert(item.id())
			ids = append(ids, item.id())
		}
	}
	return ids, nil
}

const (
	// recentBytes bounds the values that a capture keeps at hand, and perRecent is what each takes besides its size.
	recentBytes, perRecent = 2 << 20, 400
	// countingBytes is how much a bounded capture reads before it stops reading only to count what it drops.
	countingBytes = 32 << 20
)

// reads counts what the scopes of one capture have read. It also keeps the latest values, since an item is
// often needed three times in a row: to find its tool group, to filter it and to return it.
type reads struct {
	bounded    bool
	totalBytes int64
	recent     map[scopedID]Item
	heldBytes  int
}

type scopedID struct {
	scope *Scope
	id    string
}

func (r *reads) add(scope *Scope, item Item) {
	r.totalBytes += int64(item.Size())
	if r.recent == nil || r.heldBytes > recentBytes {
		r.recent, r.heldBytes = map[scopedID]Item{}, 0
	}
	r.recent[scopedID{scope, item.id()}] = item
	r.heldBytes += perRecent + item.Size()
}

// mayCount reports whether the capture may still read items that it will not return, to count them exactly.
func (r *reads) mayCount() bool { return !r.bounded || r.totalBytes <= countingBytes }
