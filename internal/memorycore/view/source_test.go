package view_test

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// shelf is a Source in memory that counts the items it hands out. Its search scores by occurrences.
type shelf struct {
	items   []view.Item
	version int64
	reads   int
	// expand, if set, changes each item as it is handed out.
	expand func(view.Item) view.Item
}

func (s *shelf) handOut(item view.Item) view.Item {
	if s.reads++; s.expand != nil {
		return s.expand(item)
	}
	return item
}

func (s *shelf) Identity() (string, int64) { return "id", s.version }
func (s *shelf) Len() (int64, error)       { return int64(len(s.items)), nil }

func idOf(item view.Item) string { return cmp.Or(item.MemoryID, item.Key) }

func (s *shelf) IDs(from, to int64) (ids []string, _ error) {
	for _, item := range present(s.items[from:to]) {
		ids = append(ids, idOf(item))
	}
	return ids, nil
}

func (s *shelf) IDOf(key string) string { return "id-" + key }

func (s *shelf) Get(id string) (view.Item, error) {
	item, _, err := s.Read(id)
	return item, err
}

func (s *shelf) Read(key string) (view.Item, bool, error) {
	at := slices.IndexFunc(s.items, func(i view.Item) bool { return i.Key == key || i.MemoryID == key })
	if at < 0 {
		return view.Item{}, false, nil
	}
	return s.handOut(s.items[at]), true, nil
}

func (s *shelf) Search(query view.Query) iter.Seq2[view.Hit, error] {
	var hits []view.Hit
	for _, item := range present(s.items[query.From:query.To]) {
		text := item.Value.Content
		if item.Message != nil {
			text = item.Message.Content + item.Message.JSON
		}
		if score := strings.Count(text, query.Text); score > 0 {
			hits = append(hits, view.Hit{ID: idOf(item), Score: float64(score)})
		}
	}
	slices.SortStableFunc(hits, func(a, b view.Hit) int { return cmp.Compare(b.Score, a.Score) })
	return func(yield func(view.Hit, error) bool) {
		left := query.Limit
		for _, hit := range hits {
			if kept, err := query.Keep(hit.ID); kept || err != nil {
				if left--; !yield(hit, err) || left == 0 {
					return
				}
			}
		}
	}
}

// notes has an item for each content, with the keys a, b, c and the ids id-a, id-b, id-c.
func notes(contents ...string) *shelf {
	s := &shelf{version: int64(len(contents))}
	for i, content := range contents {
		key := string(rune('a' + i))
		s.items = append(s.items, view.Item{Key: key, MemoryID: "id-" + key, Created: int64(i + 1), Value: value.Value{Content: content}})
	}
	return s
}

type talk struct {
	shelf
	segment int64
}

func (t *talk) SegmentStart() int64 { return t.segment }

func (t *talk) IDOf(key string) string { return key }

func (t *talk) Messages(from, to int64) iter.Seq2[transcript.Message, error] {
	return func(yield func(transcript.Message, error) bool) {
		for _, item := range present(t.items[from:to]) {
			if !yield(*t.handOut(item).Message, nil) {
				return
			}
		}
	}
}

func (t *talk) End(below int64) (int64, error) {
	for below > 0 && t.items[below-1].Key == "" {
		below--
	}
	return below, nil
}

func (t *talk) Retracted() (int64, error) { return int64(len(t.items) - len(present(t.items))), nil }

// present leaves out the retracted messages, which are empty items.
func present(items []view.Item) []view.Item {
	return slices.DeleteFunc(slices.Clone(items), func(item view.Item) bool { return item.Key == "" })
}

// retracted stands for a message that is.
var retracted v1alpha1.Message

func talkOf(messages ...v1alpha1.Message) *talk {
	t := &talk{}
	for i, m := range messages {
		if t.items = append(t.items, view.Item{}); m != retracted {
			t.items[i] = view.MessageItem(transcript.Message{Index: int64(i), Message: m})
		}
	}
	return t
}

// script makes a call of "?id", a result of "!id", a retracted message of "-", and a user's message of any other word.
func script(words string) *talk {
	var messages []v1alpha1.Message
	for word := range strings.FieldsSeq(words) {
		m := v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat}
		switch word[0] {
		case '?':
			m.JSON = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":"look","arguments":"{}"}}]}`, word[1:])
		case '-':
			m = retracted
		case '!':
			m.JSON = fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":"found"}`, word[1:])
		default:
			m = v1alpha1.Message{Role: v1alpha1.RoleUser, Content: word}
		}
		messages = append(messages, m)
	}
	return talkOf(messages...)
}

func parse(t *testing.T, spec string) *v1alpha1.View {
	t.Helper()
	var v v1alpha1.View
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &v.Spec); err != nil {
		t.Fatal(err)
	}
	return &v
}

// single is a spec with the one source s, whose fields and the spec's other fields are given as YAML.
func single(source view.Source, fields, rest string) string {
	kind := "memories"
	if _, ok := source.(view.Conversation); ok {
		kind = "transcript"
	}
	return fmt.Sprintf("sources: [{name: s, %s: {name: x}, %s}], %s", kind, fields, rest)
}

func tryCapture(t *testing.T, spec string, sources ...view.Source) (v1alpha1.Capture, error) {
	t.Helper()
	v := parse(t, spec)
	if err := view.Validate(v.Spec); err != nil {
		return v1alpha1.Capture{}, err
	}
	return view.Assemble(v, sources, view.Options{})
}

func capture(t *testing.T, spec string, sources ...view.Source) v1alpha1.Capture {
	t.Helper()
	captured, err := tryCapture(t, spec, sources...)
	if err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
	return captured
}

func keys(c v1alpha1.Capture) string {
	var keys []string
	for _, entry := range c.Entries {
		keys = append(keys, entry.Key)
	}
	return strings.Join(keys, " ")
}
