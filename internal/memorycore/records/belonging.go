package records

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// Belonging says whose a Record is, when one user is being forgotten.
type Belonging int

// The answers, which add up as bits.
const (
	// Unknown is for a Custom Record that nothing ties to a user.
	Unknown Belonging = 0
	// Theirs is for a commit of one of the user's entities, and a Custom Record with the user's labels.
	Theirs Belonging = 1
	// Others is for any other commit, and a Custom Record with the labels of another user.
	Others Belonging = 2
)

// Node is what decides whether a Record is forgotten.
type Node struct {
	Name, Parent, ContextID string
	Custom                  bool
	Belongs                 Belonging
}

// NodeOf keeps of a Record what Forgotten needs.
func NodeOf(record *v1alpha1.Record, belongs Belonging) Node {
	spec := record.Spec
	contextID := ptr.Deref(spec.Origin, v1alpha1.Origin{}).ContextID
	return Node{record.Name, spec.Parent, contextID, spec.Type == v1alpha1.RecordCustom, belongs}
}

// WithCommitParents adds the commits that nodes name as their parents and do not hold. Such a Record's name tells
// whether it is of one of the user's entities, even after it was pruned.
func WithCommitParents(nodes []Node, entities []v1alpha1.Subject) []Node {
	known, owners := sets.New[string](), sets.New[string]()
	for _, n := range nodes {
		known.Insert(n.Name)
	}
	for _, entity := range entities {
		owners.Insert(naming.Owner(entity))
	}
	for _, n := range nodes {
		if owner, ofCommit := naming.RecordOwner(n.Parent); ofCommit && !known.Has(n.Parent) {
			parent := Node{Name: n.Parent, Belongs: Others}
			if owners.Has(owner) {
				parent.Belongs = Theirs
			}
			nodes = append(nodes, parent)
			known.Insert(n.Parent)
		}
	}
	return nodes
}

// Forgotten lists the Custom Records that hold one user's text. A Custom Record names no entity, so it goes by company:
//
//	batch                  stays, since it is about both users
//	├─ turn                goes, since all that is known in its tree is Zoe's
//	│  ├─ model call       goes with its parent
//	│  └─ Zoe's commit
//	└─ turn                stays
//	   └─ Bob's commit
//
// A Record also counts as the user's if its context holds nothing but the user's.
func Forgotten(nodes []Node) (names []string) {
	contexts, parents := map[string]Belonging{}, map[string]string{}
	for _, n := range nodes {
		contexts[n.ContextID] |= n.Belongs
		parents[n.Name] = n.Parent
	}
	// within holds, for each Record, whose Records its tree has. A bit goes up only as far as it is news.
	within, own := map[string]Belonging{}, map[string]Belonging{}
	for _, n := range nodes {
		own[n.Name] = n.Belongs
		if n.Belongs == Unknown && n.ContextID != "" && contexts[n.ContextID] == Theirs {
			own[n.Name] = Theirs
		}
		for at, whose := n.Name, own[n.Name]; at != "" && within[at]&whose != whose; at = parents[at] {
			within[at] |= whose
		}
	}
	// A tree about which nothing is known follows the nearest Record above it about which something is.
	goes := func(name string) bool {
		var below []string
		for ; name != "" && within[name] == Unknown && len(below) <= len(nodes); name = parents[name] {
			below = append(below, name)
		}
		whose := cmp.Or(own[name], within[name], Others)
		for _, unknown := range below {
			within[unknown] = whose
		}
		return whose == Theirs
	}
	for _, n := range nodes {
		if n.Custom && goes(n.Name) {
			names = append(names, n.Name)
		}
	}
	return names
}
