package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// A Value is what a memory holds.
//
// M is the type of its metadata, which is converted as by encoding/json. A nil pointer, map, slice or
// interface is no metadata, and a number within an interface is read as a [json.Number].
// [json.RawMessage] holds any metadata exactly, and is the one type that tells null from none.
type Value[M any] struct {
	// Content must be valid UTF-8 and not blank. It is never trimmed or rewritten.
	Content  string `json:"content"`
	Metadata M      `json:"metadata,omitzero"`
}

// An Item is one memory, as a read saw it.
type Item[M any] struct {
	ID string `json:"id"`
	// Key is the name that the item was created with, if any.
	Key string `json:"key,omitempty"`
	Value[M]
	// CreatedSequence is the sequence that its creation reached. It orders items, and never changes.
	CreatedSequence int64     `json:"createdSequence"`
	CreatedAt       time.Time `json:"createdAt"`
	// UpdatedAt is zero until the first update.
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// At is when the value happened: what its writer said, or else the time of its last change.
	At time.Time `json:"at,omitzero"`
	// ExpiresAt is zero for an item that stays. One that is due can be read until the manager has deleted it.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// ETag changes with this item alone. It is for a change's IfMatch.
	ETag string `json:"etag,omitempty"`
	// Basis is the version of the whole collection that the item was read at.
	Basis Basis `json:"basis"`
}

// likeEncodingJSON encodes as encoding/json does, but refuses the invalid UTF-8 that it would replace.
var likeEncodingJSON = jsonv2.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsontext.AllowInvalidUTF8(false),
	jsonv2.WithMarshalers(jsonv2.MarshalFunc(func(n json.Number) ([]byte, error) { return json.Marshal(n) })),
)

// checkValue refuses a value that cannot be stored, and otherwise returns it as the core holds it.
func checkValue[M any](v Value[M]) (value.Value, error) {
	metadata, raw := any(v.Metadata).(json.RawMessage)
	if !raw && !isNil(v.Metadata) {
		var err error
		if metadata, err = jsonv2.Marshal(&v.Metadata, likeEncodingJSON); err != nil {
			return value.Value{}, refusal.Invalid("metadata", "cannot be stored as JSON: %s", value.Cause(err))
		}
	}
	return value.New(v.Content, metadata)
}

func isNil[M any](metadata M) bool {
	switch v := reflect.ValueOf(&metadata).Elem(); v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface:
		return v.IsNil()
	default:
		return false
	}
}

// decodeValue returns a Value that shares no memory with v.
func decodeValue[M any](v value.Value) (Value[M], error) {
	decoded := Value[M]{Content: v.Content}
	if raw, ok := any(&decoded.Metadata).(*json.RawMessage); ok {
		*raw = bytes.Clone(v.Metadata)
	} else if v.Metadata != nil {
		dec := json.NewDecoder(bytes.NewReader(v.Metadata))
		dec.UseNumber()
		if err := dec.Decode(&decoded.Metadata); err != nil {
			return Value[M]{}, fmt.Errorf("its metadata does not fit %s; "+
				"open the Memories with json.RawMessage to read it: %w", reflect.TypeFor[M](), err)
		}
	}
	return decoded, nil
}

func decodeItem[M any](item memories.Item, basis Basis) (Item[M], error) {
	v, err := decodeValue[M](item.Value)
	if err != nil {
		return Item[M]{}, fmt.Errorf("item %s: %w", item.ID, err)
	}
	return Item[M]{
		ID: item.ID, Key: item.Key, Value: v, Basis: basis,
		CreatedSequence: item.CreatedSequence, CreatedAt: item.CreatedAt, UpdatedAt: item.UpdatedAt,
		At: item.Happened(), ExpiresAt: item.ExpiresAt, ETag: item.ETag(),
	}, nil
}

func decodeSnapshot[M any](stored []memories.Item, basis Basis) (_ Snapshot[M], err error) {
	items := make([]Item[M], len(stored))
	for i, item := range stored {
		if items[i], err = decodeItem[M](item, basis); err != nil {
			return Snapshot[M]{}, err
		}
	}
	return Snapshot[M]{Basis: basis, Items: items}, nil
}
