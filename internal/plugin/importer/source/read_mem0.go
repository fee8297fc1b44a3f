package source

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// mem0 reads the output of get_all. The user's metadata stays on top, and mem0's own fields go under "mem0".
var mem0 = reader{
	format: "mem0", kind: v1alpha1.KindMemories, read: readMem0,
	recognises: func(document object) bool {
		o := firstEntry(document)
		return o.has("memory") && !o.has("role", "content") || isMem0Relation(o) && !o.has("content")
	},
}

func isMem0Relation(o object) bool { return o.has("source", "relationship") && !o.has("memory") }

func readMem0(f *File, documents []node) error {
	if documents[len(documents)-1].object().members["next"].isSet() ||
		documents[0].object().members["previous"].isSet() {
		f.warn("This is one page of several; fetch the others from mem0, and import them too.")
	}
	users := sets.New[string]()
	err := f.each(unwrapped(documents), func(o object) error {
		if user := o.firstSet("user_id", "userId"); user != "" {
			users.Insert(string(o.members[user].raw))
		}
		if isMem0Relation(o) {
			target := cmp.Or(o.firstSet("destination"), "target")
			return f.addRelation(o, "mem0", fields{"mem0": o.raw}, "source", "relationship", target)
		}
		return f.addMem0Entry(o)
	})
	if len(users) > 1 {
		f.warn("The memories of %d users go into one collection; to keep them apart, import a file for each.",
			len(users))
	}
	return err
}

func (f *File) addMem0Entry(o object) error {
	content, err := o.required("memory")
	if o.members["memory"].kind() == 'n' || err == nil && strings.TrimSpace(content) == "" {
		f.leaveOut("entries without text", 1)
		return nil
	}
	if err != nil {
		return err
	}
	own := o.object("metadata")
	metadata, rest := own.without(), o.without("memory", "metadata")
	if own.isSet() && (own.kind() != '{' || own.has("mem0")) {
		metadata, rest = fields{}, o.without("memory")
	}
	metadata["mem0"] = rest.json()
	m := Memory{At: f.originalTime(o), Offset: o.offset}
	if id := o.text("id"); id != "" {
		m.Key = "mem0-" + id
	}
	return f.addMemory(m, v1alpha1.Value{Content: content, Metadata: metadata.json()})
}
