// Package view holds the rules of a View: what its spec may say, which entries it selects,
// what its budget drops, when a basis is stale, and what a deletion erases.
package view

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Item is one decoded entry of a source.
type Item struct {
	Key string
	// MemoryID is a second name for a memory.
	MemoryID string
	// Created is the source's version at which a memory was created.
	Created int64
	// Summary describes the item in an index.
	Summary string
	// Message is set for a message, and Value for anything else.
	Message *transcript.Message
	Value   value.Value
}

// identity is the same however the item was named.
func (i Item) identity() string {
	if i.MemoryID != "" {
		return i.MemoryID
	}
	return i.Key
}

// Hit is an item that a search found.
type Hit struct {
	Item  Item
	Score float64
}

// Keep says whether an item is searched. It is given a memory's id or another item's key,
// and a way to read the item if that is not enough.
type Keep func(identity string, read func() (Item, error)) (bool, error)

// Source is a whole source at one version, which it keeps for as long as it is used.
type Source interface {
	// Identity returns the source's id and that version.
	Identity() (id string, version int64)
	// Len is the number of items.
	Len() (int64, error)
	// Range returns the items at positions from from and below to, which are within Len.
	Range(from, to int64) ([]Item, error)
	// Read returns one item without touching the others.
	Read(key string) (Item, bool, error)
	// Search returns the best matches of a query among the items that keep accepts, best first.
	Search(query string, limit int, keep Keep) ([]Hit, error)
}

// Conversation is a Source of messages, each at the position that is its index.
type Conversation interface {
	Source
	// SegmentStart is the first index of the active segment.
	SegmentStart() int64
	// Messages is a transcript.Reader.
	Messages(from, to int64) ([]transcript.Message, error)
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

// String is the kind as messages spell it.
func (k Kind) String() string {
	return map[Kind]string{Memories: "Memories", Transcript: "Transcript", ConfigMap: "ConfigMap", External: "external source"}[k]
}

// Target is what a source refers to.
type Target struct {
	Kind Kind
	v1alpha1.SourceReference
}

// TargetOf returns what a valid source refers to.
func TargetOf(source v1alpha1.ViewSource) Target {
	return targets(source)[0]
}

func targets(source v1alpha1.ViewSource) []Target {
	var found []Target
	for kind, ref := range map[Kind]*v1alpha1.SourceReference{
		Memories: source.Memories, Transcript: source.Transcript, ConfigMap: source.ConfigMap, External: source.External,
	} {
		if ref != nil {
			found = append(found, Target{Kind: kind, SourceReference: *ref})
		}
	}
	return found
}
