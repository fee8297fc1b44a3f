package v1alpha1

import "k8s.io/apimachinery/pkg/util/json"

// The API server takes apart every object of a list, several times for each write, and a string costs it almost
// nothing. So a bulk write into the bucket stores its thousands of changes as one JSON text, in packedChanges.
// Decoding puts them back, and Go code only ever sees Changes.

// UnmarshalJSON moves packedChanges into Changes.
func (c *Commit) UnmarshalJSON(text []byte) error {
	type stored Commit
	if err := json.Unmarshal(text, (*stored)(c)); err != nil {
		return err
	}
	return unpack(&c.PackedChanges, &c.Changes)
}

// UnmarshalJSON moves packedChanges into Changes.
func (s *RecordSpec) UnmarshalJSON(text []byte) error {
	type stored RecordSpec
	if err := json.Unmarshal(text, (*stored)(s)); err != nil {
		return err
	}
	return unpack(&s.PackedChanges, &s.Changes)
}

func unpack[T any](packed *string, changes *[]T) error {
	text := *packed
	if *packed = ""; text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), changes)
}
