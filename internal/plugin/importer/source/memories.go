package source

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// lists are the members under which tools put their entries.
var lists = []string{"items", "memories", "results", "entities", "relations"}

// unwrapped replaces each list, and each object around lists, by the entries in them.
func unwrapped(documents []node) (entries []node) {
	for _, document := range documents {
		o, wraps := document.object(), document.kind() == '['
		entries = append(entries, document.elements()...)
		for _, name := range lists {
			if list := o.members[name]; list.kind() == '[' && !o.hasAny("content", "json", "memory", "observations") {
				entries, wraps = append(entries, list.elements()...), true
			}
		}
		if !wraps {
			entries = append(entries, document)
		}
	}
	return entries
}

// firstEntry is what a reader of memories recognises a document by.
func firstEntry(document object) object {
	if entries := unwrapped([]node{document.node}); len(entries) > 0 {
		return entries[0].object()
	}
	return object{}
}

// memoryTally is what must be known of the earlier memories to add one.
type memoryTally struct {
	// keys holds the offset of the entry with each key.
	keys map[string]int
	// repeats counts the entries that share a derived identity.
	repeats map[string]int
	// bytes is their size. Many entries may get a copy of one thing, such as a heading.
	bytes int
}

var errTooLarge = fmt.Errorf("with what is copied into each entry, the file is over the limit of %d bytes; split it",
	maxFileBytes)

func (f *File) addMemory(m Memory, v v1alpha1.Value) (err error) {
	if f.tally.bytes += len(v.Content) + len(v.Metadata); f.tally.bytes > maxFileBytes {
		return f.Errorf(m.Offset, "%w", errTooLarge)
	}
	if m.Value, err = value.Decode(v); err != nil {
		return f.Errorf(m.Offset, "%w", err)
	}
	if err := value.CheckOptionalName("key", m.Key); err != nil {
		return f.Errorf(m.Offset, "%w", err)
	}
	if earlier, taken := f.tally.keys[m.Key]; taken {
		return f.Errorf(m.Offset, "the entry on %s has the key %q too; keep one of them", f.Position(earlier), m.Key)
	}
	// The entry may become an update, which has an id.
	longest := v1alpha1.Change{
		Action: v1alpha1.ActionUpdate, MemoryID: uuid.Nil.String(), Key: m.Key, Value: new(m.Value.Encode()),
		At: value.Timestamp(m.At),
	}
	if _, err := f.WireBytes(m.Offset, longest); err != nil {
		return err
	}
	if m.Key != "" {
		if f.tally.keys == nil {
			f.tally.keys = map[string]int{}
		}
		f.tally.keys[m.Key] = m.Offset
	}
	f.Memories = append(f.Memories, m)
	return nil
}

// derivedKey is the key of an entry that only its text identifies. It is a digest, because keys outlive a delete.
func (f *File) derivedKey(tool string, identity ...string) string {
	key := tool + "-" + value.Digest(value.Marshal(identity))
	if f.tally.repeats == nil {
		f.tally.repeats = map[string]int{}
	}
	if f.tally.repeats[key]++; f.tally.repeats[key] > 1 {
		return fmt.Sprintf("%s-%d", key, f.tally.repeats[key])
	}
	return key
}

// addRelation makes a sentence of the named members.
func (f *File) addRelation(o object, tool string, metadata fields, names ...string) (err error) {
	words := make([]string, len(names))
	for i, name := range names {
		if words[i], err = o.required(name); err != nil {
			return err
		}
	}
	m := Memory{Key: f.derivedKey(tool, words...), At: f.originalTime(o), Offset: o.offset}
	return f.addMemory(m, v1alpha1.Value{Content: strings.Join(words, " "), Metadata: metadata.json()})
}
