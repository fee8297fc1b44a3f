package memories_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// model is a Memories as one list, with no journal, digest or lookup.
type model struct {
	items      []modelItem
	sequence   int64
	declared   []string
	operations map[string]string
	// now is the time of the current write, in seconds. No two writes have the same.
	now int64
	// read has the item that each etag was read from.
	read map[string]modelItem
}

type modelItem struct {
	key, text              string
	changed, at, expiresAt int64
}

func (m model) clone() model {
	m.items, m.operations = slices.Clone(m.items), maps.Clone(m.operations)
	return m
}

func (m *model) find(key string) int {
	return slices.IndexFunc(m.items, func(item modelItem) bool { return key != "" && item.key == key })
}

func (m *model) set(c v1alpha1.Change) {
	at, old := m.find(c.Key), modelItem{}
	if at >= 0 {
		old = m.items[at]
	}
	next := modelItem{c.Key, value.Marshal(c.Value), old.changed, m.now, old.expiresAt}
	if c.At != nil {
		next.at = c.At.Unix()
	} else if next.text == old.text {
		next.at = old.at
	}
	if c.TTLSeconds != nil && *c.TTLSeconds == 0 {
		next.expiresAt = 0
	} else if c.TTLSeconds != nil {
		next.expiresAt = m.now + int64(*c.TTLSeconds)
	}
	if next == old {
		return
	}
	switch next.changed = m.now; {
	case c.Value == nil:
		m.items = slices.Delete(m.items, at, at+1)
	case at < 0:
		m.items = append(m.items, next)
	default:
		m.items[at] = next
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
		at := m.find(c.Key)
		switch exists := at >= 0; {
		case c.Key != "" && slices.ContainsFunc(r.Changes[:i], func(earlier v1alpha1.Change) bool { return earlier.Key == c.Key }):
			return v1alpha1.ReasonInvalid
		case slices.Contains(m.declared, c.Key):
			return v1alpha1.ReasonDeclared
		case exists && c.Action == v1alpha1.ActionCreate:
			return v1alpha1.ReasonInvalid
		case !exists && c.Action != v1alpha1.ActionCreate && c.Action != v1alpha1.ActionPut:
			return v1alpha1.ReasonTargetNotFound
		case c.IfMatch != "" && (!exists || m.items[at] != m.read[c.IfMatch]):
			return v1alpha1.ReasonBasisConflict
		}
		m.set(c)
	}
	return ""
}

// expire deletes what was due when the manager looked, and has not changed its expiry since.
func (m *model) expire(looked int64) {
	before := len(m.items)
	m.items = slices.DeleteFunc(m.items, func(item modelItem) bool { return item.expiresAt != 0 && item.expiresAt < looked })
	m.sequence += int64(before - len(m.items))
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
		c := v1alpha1.Change{Action: rapid.SampledFrom([]v1alpha1.Action{"create", "put", "put", "update", "delete"}).Draw(t, "action")}
		if c.Action != v1alpha1.ActionCreate || rapid.Bool().Draw(t, "keyed") {
			c.Key = keys.Draw(t, "key")
		}
		if c.Action != v1alpha1.ActionDelete {
			c.Value = new(values.Draw(t, "value"))
			c.TTLSeconds = rapid.SampledFrom([]*int32{nil, nil, new(int32(0)), new(int32(59)), new(int32(60)), new(int32(300))}).Draw(t, "ttl")
			c.At = rapid.SampledFrom([]*metav1.Time{nil, nil, value.Timestamp(time.Unix(5, 0)), value.Timestamp(time.Unix(-7, 0))}).Draw(t, "at")
		}
		return c
	})
)

func TestMemoriesAgreeWithANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newCollection(t), model{operations: map[string]string{}, read: map[string]modelItem{}}
		var sent []v1alpha1.Request
		etags := map[string][]string{}
		// The manager's request arrives some writes after it looked.
		var underWay *v1alpha1.Request
		request := rapid.Custom(func(t *rapid.T) v1alpha1.Request {
			if len(sent) > 0 && rapid.IntRange(0, 4).Draw(t, "resend") == 4 {
				return rapid.SampledFrom(sent).Draw(t, "earlier")
			}
			r := batch(rapid.SliceOfN(changes, 0, 3).Draw(t, "changes")...)
			for i, change := range r.Changes {
				if seen := etags[change.Key]; len(seen) > 0 && change.Action != v1alpha1.ActionCreate && rapid.Bool().Draw(t, "conditional") {
					r.Changes[i].IfMatch = seen[len(seen)-1-rapid.IntRange(0, len(seen)-1).Draw(t, "age")]
				}
			}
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
					m.set(v1alpha1.Change{Key: key, Value: &spec.Items[len(spec.Items)-1].Value, TTLSeconds: new(int32(0))})
				}
				for _, key := range m.declared {
					if !slices.Contains(declared, key) {
						m.set(v1alpha1.Change{Key: key})
					}
				}
				m.declared = declared
				c.must(c.apply(spec))
			},
			"look": func(*rapid.T) { underWay = c.due() },
			"expire": func(*rapid.T) {
				if underWay != nil {
					m.expire(underWay.Manager.Expire.At.Unix())
					c.must(c.write(*underWay))
				}
			},
			"fold": func(*rapid.T) { c.fold() },
			"": func(t *rapid.T) {
				m.now = c.now.Add(time.Minute).Unix()
				var got []modelItem
				for _, item := range c.items() {
					seen := modelItem{item.Key, value.Marshal(item.Value.Encode()), cmp.Or(item.UpdatedAt, item.CreatedAt).Unix(), item.Happened().Unix(), 0}
					if !item.ExpiresAt.IsZero() {
						seen.expiresAt = item.ExpiresAt.Unix()
						if next, expires := memories.NextExpiry(c.state); !expires || next.After(item.ExpiresAt) {
							t.Fatalf("the state %s hides the expiry of %+v", c.stored(), item)
						}
					}
					if _, known := m.read[item.ETag()]; !known {
						m.read[item.ETag()], etags[item.Key] = seen, append(etags[item.Key], item.ETag())
					}
					got = append(got, seen)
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
