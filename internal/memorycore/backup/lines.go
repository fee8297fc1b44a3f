package backup

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Feed gives the sink an entry of the archive of the entity that header describes.
func Feed(sink Sink, header Header, entry journal.Entry) error {
	isMemories := header.Kind == v1alpha1.KindMemories
	switch key := entry.Key; {
	case isMemories && strings.HasPrefix(key, memories.ItemPrefix):
		return passEntry(entry, memories.ParseItem, sink.Item)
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

func passLine[Line, Entry any](list string, i int, text jsontext.Value, convert func(Line) (Entry, error), take func(Entry) error) error {
	var line Line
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
	return memories.Item{ID: l.ID, Key: l.Key, Value: v, CreatedSequence: l.CreatedSequence, CreatedAt: l.CreatedAt, UpdatedAt: l.UpdatedAt}, err
}

func (l messageLine) decoded() (transcript.Message, error) {
	m, err := transcript.Decode(l.Message)
	m.JSON = value.Armor(m.JSON) // as an append stores it
	return transcript.Message{Index: l.Index, Message: m, Time: l.Time}, err
}

func (l receiptLine) decoded() (journal.StoredReceipt, error) {
	receipt := v1alpha1.Receipt{StartSequence: l.StartSequence, Sequence: l.Sequence, Changes: l.Changes, Start: l.Start, Count: l.Count}
	return journal.StoredReceipt{Operation: l.Operation, Digest: l.Digest, Receipt: receipt}, nil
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
	return refusal.Invalid(member, "must be %s", describe(semantic.GoType))
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2026-01-31T09:00:00Z"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Struct:
		return "an object"
	}
	return "a whole number"
}
