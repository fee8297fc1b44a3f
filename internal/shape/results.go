package shape

import "github.com/mnemo-operator/mnemo/api/v1alpha1"

// Written is what the result of every write has.
type Written struct {
	// Basis is the entity's after the write.
	Basis Basis `json:"basis"`
	// Replayed means that an earlier write with this operation is what the result describes.
	Replayed bool `json:"replayed,omitempty"`
}

// Applied is the result of a write to a Memories.
type Applied struct {
	Written
	// Changes lists those that had an effect.
	Changes []AppliedChange `json:"changes"`
}

// AppliedChange is a change that altered the collection. A put shows what it did, unless it had an operation.
type AppliedChange struct {
	Action v1alpha1.Action `json:"action"`
	ID     string          `json:"id"`
	Key    string          `json:"key,omitempty"`
}

// Appended is the result of an append.
type Appended struct {
	Written
	Range v1alpha1.Range `json:"range"`
}

// Erased is the result of a redaction or a retraction.
type Erased struct {
	Written
	// Changed is false if nothing was left to erase.
	Changed bool `json:"changed"`
}

// Redacted is the result of a redaction.
type Redacted struct {
	Erased
	// Indexes lists the messages that were to be redacted, and Whole those of them that have no text left.
	// A retraction has neither.
	Indexes []int64 `json:"indexes,omitzero"`
	Whole   []int64 `json:"whole,omitzero"`
}
