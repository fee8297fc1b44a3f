// Package backup is the export format, and every check that an entity's content is one that
// commits could have produced. Restoring and verifying share those checks.
//
// Content moves through a Sink in the archive's key order, so nothing here holds an entity's text.
package backup

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// The versions of the format. Each goes with one state.format, so an older program still reads what it could hold.
const firstVersion, latestVersion = 2, 3

func versionOf(stateFormat int32) int { return int(stateFormat) - journal.FirstFormat + firstVersion }

// The lists of an export.
const (
	listItems    = "items"
	listMessages = "messages"
	listReceipts = "receipts"
	listSegments = "segments"
)

var allLists = []string{listItems, listMessages, listReceipts, listSegments}

// lists names each kind's lists in the order of their archive keys.
var lists = map[v1alpha1.EntityKind][]string{
	v1alpha1.KindMemories:   {listItems, listReceipts},
	v1alpha1.KindTranscript: {listMessages, listReceipts, listSegments},
}

// Counts is the length of each list. An export ends with it, so that a lost line is noticed.
type Counts struct {
	Items    int64 `json:"items,omitempty"`
	Messages int64 `json:"messages,omitempty"`
	Receipts int64 `json:"receipts,omitempty"`
	Segments int64 `json:"segments,omitempty"`
}

func (c *Counts) of(list string) *int64 {
	return map[string]*int64{
		listItems: &c.Items, listMessages: &c.Messages, listReceipts: &c.Receipts, listSegments: &c.Segments,
	}[list]
}

// Sink takes an entity's content, list by list, in the order of its methods.
type Sink interface {
	Item(memories.Item) error
	Message(transcript.Message) error
	Receipt(journal.StoredReceipt) error
	// Segment takes the index at which a segment starts. It is not called for the first segment, which starts at 0.
	Segment(start int64) error
	// Expiry takes an entry of an archive's list of expiries. An export has no such list, since its items give it.
	Expiry(memories.Expiry) error
}

// The lines of the lists hold values in their stored form, which tools such as jq leave exact.
type (
	itemLine struct {
		ID  string `json:"id"`
		Key string `json:"key,omitempty"`
		v1alpha1.Value
		CreatedSequence int64     `json:"createdSequence"`
		CreatedAt       time.Time `json:"createdAt"`
		UpdatedAt       time.Time `json:"updatedAt,omitzero"`
		At              time.Time `json:"at,omitzero"`
		ExpiresAt       time.Time `json:"expiresAt,omitzero"`
	}
	messageLine struct {
		Index int64 `json:"index"`
		v1alpha1.Message
		Time time.Time `json:"time"`
	}
	receiptLine struct {
		Operation     v1alpha1.Operation       `json:"operation"`
		Digest        string                   `json:"digest"`
		StartSequence int64                    `json:"startSequence"`
		Sequence      int64                    `json:"sequence"`
		Changes       []v1alpha1.ReceiptChange `json:"changes,omitempty"`
		Start         *int64                   `json:"start,omitempty"`
		Count         *int64                   `json:"count,omitempty"`
	}
)

// Feed gives the sink an entry of the archive of the entity that header describes.
func Feed(sink Sink, header Header, entry journal.Entry) error {
	isMemories := header.Kind == v1alpha1.KindMemories
	switch key := entry.Key; {
	case isMemories && strings.HasPrefix(key, memories.ItemPrefix):
		return passEntry(entry, memories.ParseItem, sink.Item)
	case isMemories && strings.HasPrefix(key, memories.ExpiryPrefix):
		return passEntry(entry, memories.ParseExpiry, sink.Expiry)
	case !isMemories && strings.HasPrefix(key, transcript.MessagePrefix):
		return passEntry(entry, transcript.ParseMessage, sink.Message)
	case !isMemories && strings.HasPrefix(key, transcript.SegmentPrefix):
		return passEntry(entry, transcript.ParseSegment, sink.Segment)
	case strings.HasPrefix(key, journal.ReceiptPrefix):
		stored, err := journal.ParseReceipt(header.ID, entry)
		if err != nil {
			return err
		}
		if journal.ReceiptKey(stored.Operation) != key {
			return entry.Unreadable(errors.New("it is the receipt of another operation"))
		}
		return sink.Receipt(stored)
	}
	return entry.Unreadable(fmt.Errorf("a %s has no such entry", header.Kind))
}

func passEntry[T any](entry journal.Entry, parse func(journal.Entry) (T, error), take func(T) error) error {
	parsed, err := parse(entry)
	if err != nil {
		return err
	}
	return take(parsed)
}

// feedLine decodes entry i of a list and gives it to the sink.
func feedLine(sink Sink, list string, i int, text jsontext.Value) error {
	switch list {
	case listItems:
		return passLine(list, i, text, itemLine.decoded, sink.Item)
	case listMessages:
		return passLine(list, i, text, messageLine.decoded, sink.Message)
	case listReceipts:
		return passLine(list, i, text, receiptLine.decoded, sink.Receipt)
	}
	return passLine(list, i, text, func(start int64) (int64, error) { return start, nil }, sink.Segment)
}

func passLine[L, E any](list string, i int, text []byte, convert func(L) (E, error), take func(E) error) error {
	var line L
	if err := decode(text, &line); err != nil {
		return refusal.At(list, i, err)
	}
	entry, err := convert(line)
	if err != nil {
		return refusal.At(list, i, err)
	}
	return take(entry)
}

func (l itemLine) decoded() (memories.Item, error) {
	v, err := value.Decode(l.Value)
	return memories.Item{
		ID: l.ID, Key: l.Key, Value: v, CreatedSequence: l.CreatedSequence,
		CreatedAt: l.CreatedAt, UpdatedAt: l.UpdatedAt, At: l.At, ExpiresAt: l.ExpiresAt,
	}, err
}

func (l messageLine) decoded() (transcript.Message, error) {
	m, err := transcript.Decode(l.Message)
	m.JSON = value.Armor(m.JSON) // as an append stores it
	return transcript.Message{Index: l.Index, Message: m, Time: l.Time}, err
}

func (l receiptLine) decoded() (journal.StoredReceipt, error) {
	return journal.StoredReceipt{Operation: l.Operation, Digest: l.Digest, Receipt: v1alpha1.Receipt{
		StartSequence: l.StartSequence, Sequence: l.Sequence, Changes: l.Changes, Start: l.Start, Count: l.Count,
	}}, nil
}

// decode refuses unknown members, since dropping one would lose it silently.
func decode(text jsontext.Value, into any) error {
	err := jsonv2.Unmarshal(text, into, jsonv2.RejectUnknownMembers(true))
	semantic, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return err
	}
	member := semantic.JSONPointer.LastToken()
	if errors.Is(err, jsonv2.ErrUnknownName) {
		return refusal.Invalid("", "has the unknown member %.60q; remove it", member)
	}
	if semantic.GoType == reflect.TypeFor[time.Time]() || semantic.GoType == reflect.TypeFor[metav1.Time]() {
		return refusal.Invalid(member, "must be a time such as 2026-01-31T09:00:00Z")
	}
	shapes := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Bool: "true or false",
	}
	return refusal.Invalid(member, "must be %s", cmp.Or(shapes[semantic.GoType.Kind()], "a whole number"))
}
