package importer

import (
	"fmt"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func isEntity(o object) bool {
	return o.members["type"].text() == "entity" || o.hasAny("observations", "entityType")
}

func isRelation(o object) bool {
	return o.members["type"].text() == "relation" || o.has("relationType")
}

func isMem0Relation(o object) bool { return o.has("source", "relationship") }

// mem0 reads an entry of get_all. The user's metadata stays on top, and mem0's own fields go under "mem0".
func (r *memoryReader) mem0(o object) error {
	if isMem0Relation(o) && !o.has("memory") {
		target := "target"
		if o.has("destination") {
			target = "destination"
		}
		return r.relation(o, "mem0", fields{"mem0": o.raw}, "source", "relationship", target)
	}
	content, err := o.required("memory")
	if err != nil {
		return err
	}
	own := o.members["metadata"].object()
	metadata, rest := own.without(), o.without("memory", "metadata")
	if own.isSet() && (own.kind() != '{' || own.has("mem0")) {
		metadata, rest = fields{}, o.without("memory")
	}
	metadata["mem0"] = rest.json()
	var m Memory
	if id := o.members["id"].text(); id != "" {
		m.Key = "mem0-" + id
	}
	return r.add(o.node, m, v1alpha1.Value{Content: content, Metadata: metadata.json()})
}

// graph reads a line of the reference MCP memory server. Its "type" is optional, since the fields tell.
func (r *memoryReader) graph(o object) error {
	switch {
	case isEntity(o):
		return r.entity(o)
	case isRelation(o):
		return r.relation(o, "mcp", o.without("type"), "from", "relationType", "to")
	}
	return o.errorf("found %s, which is neither an entity nor a relation", o.describe())
}

func (r *memoryReader) entity(o object) error {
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
	metadata, observations := rest.json(), list.elements()
	if len(observations) == 0 {
		// Its name becomes a memory, since the entity would be lost otherwise.
		return r.add(o.node, r.derive("mcp", name), v1alpha1.Value{Content: name, Metadata: metadata})
	}
	// Every observation gets a copy of the entity's fields.
	r.copied += len(metadata) * len(observations)
	if r.copied > maxFileBytes {
		return o.errorf("with the entities' fields in each observation, "+
			"the file is over the limit of %d bytes; split it", maxFileBytes)
	}
	for _, observation := range observations {
		if observation.kind() != '"' {
			return observation.errorf("an observation must be a string, not %s", observation.describe())
		}
		v := v1alpha1.Value{Content: observation.text(), Metadata: metadata}
		if err := r.add(observation, r.derive("mcp", name, v.Content), v); err != nil {
			return err
		}
	}
	return nil
}

// relation makes a sentence of the named members.
func (r *memoryReader) relation(o object, tool string, metadata fields, names ...string) (err error) {
	words := make([]string, len(names))
	for i, name := range names {
		if words[i], err = o.required(name); err != nil {
			return err
		}
	}
	v := v1alpha1.Value{Content: strings.Join(words, " "), Metadata: metadata.json()}
	return r.add(o.node, r.derive(tool, words...), v)
}

// derive makes a key for an entry that only its text identifies. The key is a digest, because keys outlive a delete.
func (r *memoryReader) derive(tool string, identity ...string) Memory {
	key := tool + "-" + value.Digest(value.Marshal(identity))
	r.repeats[key]++
	if r.repeats[key] > 1 {
		key = fmt.Sprintf("%s-%d", key, r.repeats[key])
	}
	return Memory{Key: key}
}
