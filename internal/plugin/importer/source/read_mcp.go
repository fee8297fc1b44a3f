package source

import (
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// mcpMemory reads the graph of the reference MCP memory server. A line's "type" is optional, since its fields tell.
var mcpMemory = reader{
	format: "mcp-memory", kind: v1alpha1.KindMemories, read: readGraph,
	recognises: func(document object) bool {
		o := firstEntry(document)
		return !o.hasAny("content", "json") && (isEntity(o) || isRelation(o))
	},
}

func isEntity(o object) bool {
	return o.text("type") == "entity" || o.hasAny("observations", "entityType")
}

func isRelation(o object) bool { return o.text("type") == "relation" || o.has("relationType") }

func readGraph(f *File, documents []node) error {
	return f.each(unwrapped(documents), func(o object) error {
		switch {
		case isEntity(o):
			return f.addEntity(o)
		case isRelation(o):
			return f.addRelation(o, "mcp", o.without("type"), "from", "relationType", "to")
		}
		return o.errorf("found %s, which is neither an entity nor a relation", o.describe())
	})
}

func (f *File) addEntity(o object) error {
	name, err := o.required("name")
	if err != nil {
		return err
	}
	list := o.members["observations"]
	if list.isSet() && list.kind() != '[' || o.has("entity") {
		return o.errorf(`an entity has a list of "observations", and no field "entity"`)
	}
	rest := o.without("type", "name", "observations")
	rest["entity"] = o.members["name"].raw
	metadata, observations, at := rest.json(), list.elements(), f.originalTime(o)
	if len(observations) == 0 {
		// Its name becomes a memory, since the entity would be lost otherwise.
		m := Memory{Key: f.derivedKey("mcp", name), At: at, Offset: o.offset}
		return f.addMemory(m, v1alpha1.Value{Content: name, Metadata: metadata})
	}
	for _, observation := range observations {
		text := observation.text()
		if strings.TrimSpace(text) == "" {
			err = observation.errorf("an observation must be a string that is not blank; found %s",
				observation.describe())
		} else {
			// By itself, an observation does not say whom it is about.
			m := Memory{Key: f.derivedKey("mcp", name, text), FormerContent: text, At: at, Offset: observation.offset}
			err = f.addMemory(m, v1alpha1.Value{Content: name + ": " + text, Metadata: metadata})
		}
		if err := f.Skip(err); err != nil {
			return err
		}
	}
	return nil
}
