package memories_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// model is a Memories as one list, with no journal, digest or lookup.
type model struct {
	items      []modelItem
	sequence   int64
	declared   []string
	operations map[string]string
}

type modelItem struct{ key, text string }

func (m model) clone() model {
	return model{slices.Clone(m.items), m.sequence, m.declared, maps.Clone(m.operations)}
}

func (m *model) find(key string) int {
	return slices.IndexFunc(m.items, func(item modelItem) bool { return key != "" && item.key == key })
}

func (m *model) set(key string, v *v1alpha1.Value) {
	at, text := m.find(key), value.Marshal(v)
	switch {
	case v == nil:
		m.items = slices.Delete(m.items, at, at+1)
	case at < 0:
		m.items = append(m.items, modelItem{key, text})
	case m.items[at].text == text:
		return
	default:
		m.items[at].text = text
	}
	m.sequence++
}

func (m *model) run(r v1alpha1.Request) v1alpha1.Reason {
	if r.Operation != nil {
		if first, used := m.operations[r.Operation.Position]; used && first == value.Marshal(r) {
			return ""
		} else if used {
			return v1alpha1.ReasonOperationConflict
		}
		m.operations[r.Operation.Position] = value.Marshal(r)
	}
	if r.Expected != nil && *r.Expected.Sequence != m.sequence {
		return v1alpha1.ReasonBasisConflict
	}
	for i, c := range r.Changes {
		exists := m.find(c.Key) >= 0
		switch {
		case c.Key != "" && slices.ContainsFunc(r.Changes[:i], func(earlier v1alpha1.Change) bool { return earlier.Key == c.Key }):
			return v1alpha1.ReasonInvalid
		case slices.Contains(m.declared, c.Key):
			return v1alpha1.ReasonDeclared
		case exists && c.Action == v1alpha1.ActionCreate:
			return v1alpha1.ReasonInvalid
		case !exists && c.Action != v1alpha1.ActionCreate:
			return v1alpha1.ReasonTargetNotFound
		}
		m.set(c.Key, c.Value)
	}
	return ""
}

var (
	keys   = rapid.SampledFrom([]string{"a", "b", "c", "d", "e"})
	values = rapid.SampledFrom([]v1alpha1.Value{
		{Content: "x"},
		{Content: " x"},
		{Content: "x", Metadata: []byte(`{}`)},
		{Content: "x", Metadata: []byte(`{"a":"<"}`)},
		{JSON: `{"content":"x","metadata":null}`},
		{JSON: `{"content":"x","metadata":[-0,"\u007f"]}`},
	})
	changes = rapid.Custom(func(t *rapid.T) v1alpha1.Change {
		c := v1alpha1.Change{Action: rapid.SampledFrom([]v1alpha1.Action{"create", "create", "update", "delete"}).Draw(t, "action")}
		if c.Action != v1alpha1.ActionCreate || rapid.Bool().Draw(t, "keyed") {
			c.Key = keys.Draw(t, "key")
		}
		if c.Action != v1alpha1.ActionDelete {
			c.Value = new(values.Draw(t, "value"))
		}
		return c
	})
)

func TestMemoriesAgreeWithANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newCollection(t), model{operations: map[string]string{}}
		var sent []v1alpha1.Request
		request := rapid.Custom(func(t *rapid.T) v1alpha1.Request {
			if len(sent) > 0 && rapid.IntRange(0, 4).Draw(t, "resend") == 4 {
				return rapid.SampledFrom(sent).Draw(t, "earlier")
			}
			r := batch(rapid.SliceOfN(changes, 0, 3).Draw(t, "changes")...)
			if rapid.Bool().Draw(t, "guarded") {
				r.Expected = &v1alpha1.Expected{ID: subject.ID, Sequence: new(m.sequence + rapid.SampledFrom([]int64{0, 0, 0, 1}).Draw(t, "ahead"))}
			}
			if rapid.Bool().Draw(t, "fixed") {
				r = fixed(rapid.StringMatching(`[a-z]`).Draw(t, "position"), r)
			}
			return r
		})
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				requests := rapid.SliceOfN(request, 1, 2).Draw(t, "requests")
				sent = append(sent, requests...)
				next, want := m.clone(), v1alpha1.Reason("")
				for _, r := range requests {
					if want == "" {
						want = next.run(r)
					}
				}
				if err := c.write(requests...); want == "" && err == nil {
					m = next
				} else if !refusal.Is(err, want) {
					t.Fatalf("got %v, want %q", err, want)
				}
			},
			"declare": func(t *rapid.T) {
				var spec v1alpha1.MemoriesSpec
				declared := rapid.SliceOfNDistinct(keys, 0, 2, rapid.ID).Draw(t, "declared")
				for _, key := range declared {
					spec.Items = append(spec.Items, v1alpha1.DeclaredItem{Key: key, Value: values.Draw(t, "value")})
					m.set(key, &spec.Items[len(spec.Items)-1].Value)
				}
				for _, key := range m.declared {
					if !slices.Contains(declared, key) {
						m.set(key, nil)
					}
				}
				m.declared = declared
				c.must(c.apply(spec))
			},
			"fold": func(*rapid.T) { c.fold() },
			"": func(t *rapid.T) {
				var got []modelItem
				for _, item := range c.items() {
					got = append(got, modelItem{item.Key, value.Marshal(item.Value.Encode())})
				}
				var bytes int64
				for _, entry := range c.entries() {
					bytes += entry.Size()
				}
				if !slices.Equal(got, m.items) || c.state.Sequence != m.sequence || c.state.Count != int64(len(got)) || c.state.Bytes != bytes {
					t.Fatalf("got %v of %d bytes with the state %s, want %+v", got, bytes, c.stored(), m)
				}
			},
		})
	})
}
