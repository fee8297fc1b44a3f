package importer

import (
	"cmp"
	"errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// lists are the members under which tools put their entries.
var lists = []string{"items", "memories", "results", "entities", "relations"}

func (f *File) readMemories(documents []node) error {
	r := memoryReader{file: f, keys: map[string]int{}, repeats: map[string]int{}}
	for _, document := range documents {
		for _, n := range entriesOf(document) {
			if err := r.read(n.object()); err != nil {
				return err
			}
		}
	}
	if len(f.Memories) == 0 {
		return errors.New("the file holds no memories")
	}
	return nil
}

// entriesOf unwraps a list, or an object around lists. Anything else is an entry itself.
func entriesOf(document node) []node {
	if document.kind() == '[' {
		return document.elements()
	}
	o, wraps := document.object(), false
	var entries []node
	for _, name := range lists {
		if list := o.members[name]; list.kind() == '[' {
			entries, wraps = append(entries, list.elements()...), true
		}
	}
	if !wraps || shapeOf(o) != "" {
		return []node{document}
	}
	return entries
}

func shapeOf(o object) Format {
	switch {
	case o.has("memory"), isMem0Relation(o):
		return FormatMem0
	case o.hasAny("content", "json"):
		return FormatMemories
	case isEntity(o), isRelation(o):
		return FormatMCPMemory
	}
	return ""
}

type memoryReader struct {
	file *File
	// keys holds the offset of the entry with each key.
	keys map[string]int
	// repeats counts the entries that share a derived identity.
	repeats map[string]int
	// copied is the size of the copies of MCP entities' fields that their observations have got so far.
	copied int
}

func (r *memoryReader) read(o object) error {
	if o.has("role") && !o.has("memory") || o.hasAny("messages", "input") {
		return o.errorf("this is a conversation; import it into transcript/NAME")
	}
	r.file.Format = cmp.Or(r.file.Format, shapeOf(o))
	switch r.file.Format {
	case FormatMemories:
		return r.native(o)
	case FormatMem0:
		return r.mem0(o)
	case FormatMCPMemory:
		return r.graph(o)
	}
	return o.errorf(`unknown format: found %s, but a memory has "content", a mem0 entry "memory", `+
		`and an MCP memory line "observations" or "relationType"`, o.describe())
}

// native reads {content, metadata, key}, and what `get -o json` adds to that.
func (r *memoryReader) native(o object) error {
	if !o.hasAny("content", "json") {
		return o.errorf(`"content" is missing from %s`, o.describe())
	}
	known := []string{"content", "metadata", "json", "key", "at", "expiresAt"}
	id := o.members["id"].text()
	if o.has("id") {
		if naming.CheckID("id", id) != nil {
			return o.members["id"].errorf(`"id" is not an id from Mnemo; rename it to "key", ` +
				`or move it into "metadata"`)
		}
		known = append(known, "id", "createdAt", "updatedAt", "etag")
	}
	if names := o.without(known...).names(); len(names) > 0 {
		return o.members[names[0]].errorf(`unknown field %.40q; an entry has content, metadata and key, `+
			`so move it into "metadata"`, names[0])
	}
	texts := map[string]string{}
	for _, name := range []string{"content", "json", "key"} {
		if o.members[name].isSet() {
			var err error
			if texts[name], err = o.required(name); err != nil {
				return err
			}
		}
	}
	m := Memory{Key: texts["key"]}
	var err error
	if m.At, err = o.givenAt("updatedAt", "createdAt"); err != nil {
		return err
	}
	if m.ExpiresAt, err = o.time("expiresAt"); err != nil {
		return err
	}
	if m.Key == "" && id != "" {
		m.Key, m.id = "id-"+id, id
	}
	metadata := v1alpha1.JSON(o.members["metadata"].raw)
	return r.add(o.node, m, v1alpha1.Value{Content: texts["content"], Metadata: metadata, JSON: texts["json"]})
}

func (r *memoryReader) add(at node, m Memory, v v1alpha1.Value) (err error) {
	if m.Value, err = value.Decode(v); err != nil {
		return at.errorf("%w", err)
	}
	if m.Key != "" {
		if err := value.CheckName("key", m.Key); err != nil {
			return at.errorf("%w", err)
		}
		if earlier, taken := r.keys[m.Key]; taken {
			return at.errorf("the entry on %s has the key %q too; keep one of them", at.source.position(earlier), m.Key)
		}
		r.keys[m.Key] = at.offset
	}
	m.offset = at.offset
	r.file.Memories = append(r.file.Memories, m)
	return nil
}
