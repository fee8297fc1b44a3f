package source

import (
	"path"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// formatMemories is Mnemo's own: {content, metadata, key}, what `get -o json` adds to that, or just a string.
const formatMemories Format = "memories"

func readNative(f *File, documents []node) error {
	return f.each(unwrapped(documents), func(o object) error {
		switch {
		case o.kind() == '"':
			return f.addString(o.node)
		case o.hasAny("role", "messages", "input", "contents"):
			return o.errorf("%w", errIsConversation)
		case !o.hasAny("content", "json"):
			return o.errorf(`%w: found %s, but a memory has "content", a mem0 entry "memory", `+
				`and an MCP memory line "observations" or "relationType"`, errUnknownFormat, o.describe())
		}
		return f.addNative(o)
	})
}

func (f *File) addString(n node) error {
	// A Markdown list is YAML too, but would lose its headings and its nesting.
	if extension := strings.ToLower(path.Ext(f.options.Name)); f.converted && f.options.Format == "" &&
		extension != ".yaml" && extension != ".yml" {
		return n.errorf("this list could be YAML or Markdown; pass --format memories or --format markdown")
	}
	return f.addMemory(Memory{Offset: n.offset}, v1alpha1.Value{Content: n.text()})
}

func (f *File) addNative(o object) (err error) {
	m, known := Memory{Offset: o.offset}, []string{"content", "metadata", "json", "key", "at", "expiresAt"}
	texts := map[string]string{}
	for _, name := range []string{"content", "json", "key"} {
		if o.members[name].isSet() {
			if texts[name], err = o.required(name); err != nil {
				return err
			}
		}
	}
	m.Key = texts["key"]
	if m.ExpiresAt, err = o.time("expiresAt"); err != nil {
		return err
	}
	if id := o.text("id"); naming.CheckID("id", id) == nil {
		if known = append(known, "id", "createdAt", "updatedAt", "etag"); m.Key == "" {
			m.Key, m.ID = "id-"+id, id
		}
		m.At, err = o.givenAt("updatedAt", "createdAt")
	} else {
		m.At, err = o.time("at")
	}
	if err != nil {
		return err
	}
	metadata, extras := v1alpha1.JSON(o.members["metadata"].raw), o.without(known...)
	if len(extras) > 0 {
		if metadata, err = f.withExtras(o, extras); err != nil {
			return err
		}
		if !o.has("at") {
			m.At = f.originalTime(o)
		}
	}
	return f.addMemory(m, v1alpha1.Value{Content: texts["content"], Metadata: metadata, JSON: texts["json"]})
}

// withExtras returns an entry's metadata with the fields that Mnemo has no other place for.
func (f *File) withExtras(o object, extras fields) ([]byte, error) {
	own := o.object("metadata")
	metadata := own.without()
	for _, name := range extras.names() {
		if own.has(name) || own.isSet() && own.kind() != '{' || o.has("json") {
			return nil, o.members[name].errorf(`the field %.40q cannot be added to this entry's metadata; rename it, `+
				`or move it there yourself`, name)
		}
		metadata[name] = extras[name]
		f.warn("The field %.40q is stored as metadata.", name)
	}
	return metadata.json(), nil
}
