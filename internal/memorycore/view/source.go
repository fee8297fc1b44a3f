package view

import (
	"iter"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Query is a search among the items at positions from From and below To, of which there is at least one.
type Query struct {
	Text     string
	Limit    int
	From, To int64
	// HalfLife, unless it is empty, takes the place of the source's own.
	HalfLife string
	// Keep says whether the item with an id is searched.
	Keep func(id string) (bool, error)
	// Note is told if the search should have gone by meaning and did not. It fills in the Source.
	Note func(v1alpha1.WordsOnly)
}

// Hit is an item that a search found.
type Hit struct {
	ID    string
	Score float64
	// Words and Meaning are the parts of Score, in a search that went by both.
	Words, Meaning float64
}

// mark puts the scores on the hit's entry.
func (h Hit) mark(entry *v1alpha1.Entry) {
	format := func(score float64) string { return strconv.FormatFloat(score, 'g', 6, 64) }
	entry.Score = format(h.Score)
	if h.Words+h.Meaning > 0 {
		entry.WordScore, entry.MeaningScore = format(h.Words), format(h.Meaning)
	}
}

// Source is a whole source at one version, which it keeps for as long as it is used. It hands out values one at
// a time, and otherwise ids. An id is a memory's id, and the key of any other item.
type Source interface {
	// Identity returns the source's id and that version.
	Identity() (id string, version int64)
	// Len is the number of positions. Each has an item, unless that is a message which was retracted.
	Len() (int64, error)
	// IDs returns the ids of the items at positions from from and below to, which are within Len.
	IDs(from, to int64) ([]string, error)
	// IDOf is the id that an item with this key has, or would have. It reads nothing.
	IDOf(key string) string
	// Get returns the item with an id that the source gave.
	Get(id string) (Item, error)
	// Read returns the item with a key or an id, without touching the others.
	Read(key string) (Item, bool, error)
	// Search yields the best matches of a query, best first. It asks Keep only as far as the hits are taken.
	Search(query Query) iter.Seq2[Hit, error]
}

// Conversation is a Source of messages, each at the position that is its index.
type Conversation interface {
	Source
	// SegmentStart is the first index of the active segment.
	SegmentStart() int64
	// Messages yields the messages whose indexes are at least from and below to.
	Messages(from, to int64) iter.Seq2[transcript.Message, error]
	// End returns the index after the last message below an index, or 0 if all of those are retracted.
	End(below int64) (int64, error)
	// Retracted is the number of retracted messages.
	Retracted() (int64, error)
}

// Kind is the kind of a source.
type Kind string

// The kinds of sources, spelled as the fields that name them.
const (
	Memories   Kind = "memories"
	Transcript Kind = "transcript"
	ConfigMap  Kind = "configMap"
	External   Kind = "external"
)

var kindNames = map[Kind]string{
	Memories: "Memories", Transcript: "Transcript", ConfigMap: "ConfigMap", External: "external source",
}

// String is the kind as messages spell it.
func (k Kind) String() string { return kindNames[k] }

// Target is what a source refers to.
type Target struct {
	Kind Kind
	v1alpha1.SourceReference
}

// TargetOf returns what a valid source refers to.
func TargetOf(source v1alpha1.ViewSource) Target { return targets(source)[0] }

// Targets returns everything that a spec refers to, whether or not it is valid.
func Targets(spec v1alpha1.ViewSpec) []Target {
	var all []Target
	for _, source := range spec.Sources {
		all = append(all, targets(source)...)
	}
	return all
}

func targets(source v1alpha1.ViewSource) []Target {
	var found []Target
	for kind, ref := range map[Kind]*v1alpha1.SourceReference{
		Memories: source.Memories, Transcript: source.Transcript,
		ConfigMap: source.ConfigMap, External: source.External,
	} {
		if ref != nil {
			found = append(found, Target{Kind: kind, SourceReference: *ref})
		}
	}
	return found
}

// CheckSource refuses a source that was not found, and so is nil, or whose id is not the one that the spec pins.
func CheckSource(source v1alpha1.ViewSource, found Source) error {
	target := TargetOf(source)
	if found == nil {
		return refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"the source %q is missing: no %s %q; create it, or take it out of the View",
			source.Name, target.Kind, target.Name)
	}
	if id, _ := found.Identity(); target.ID != "" && target.ID != id {
		return refusal.New(v1alpha1.ReasonBasisConflict, string(target.Kind)+".id",
			"the source %q is pinned to the id %q, but %s %q has the id %q; restore the original, or change the id",
			source.Name, target.ID, target.Kind, target.Name, id)
	}
	return nil
}
