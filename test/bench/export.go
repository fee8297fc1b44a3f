package main

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// memoriesExport is the export of a collection whose items were created one at a time, by fixed requests if it has receipts.
func (t *text) memoriesExport(items int, receipts bool) (export *bytes.Buffer, ids []string, err error) {
	compiled, err := contract.Compile(contentContract().Spec)
	if err != nil {
		return nil, nil, err
	}
	export = new(bytes.Buffer)
	w := backup.NewWriter(export, backup.Header{Kind: v1alpha1.KindMemories, ID: uuid.NewString(), Contract: new(compiled.Pin()), Sequence: int64(items)})
	now := time.Now().Truncate(time.Second)
	for i := range int64(items) {
		id := uuid.Must(uuid.NewV7()).String()
		ids = append(ids, id)
		item := memories.Item{ID: id, Value: value.Value{Content: t.content(), Metadata: []byte(metadata)}, CreatedSequence: i + 1, CreatedAt: now}
		if err := w.Item(item); err != nil {
			return nil, nil, err
		}
	}
	if receipts {
		if err := writeReceipts(w, ids); err != nil {
			return nil, nil, err
		}
	}
	_, err = w.Close()
	return export, ids, err
}

func writeReceipts(w *backup.Writer, ids []string) error {
	type keyed struct {
		key string
		journal.StoredReceipt
	}
	receipts := make([]keyed, len(ids))
	for i, id := range ids {
		op := v1alpha1.Operation{ContextID: "earlier", Position: strconv.Itoa(i)}
		receipt := v1alpha1.Receipt{StartSequence: int64(i), Sequence: int64(i) + 1, Changes: []v1alpha1.ReceiptChange{{MemoryID: id}}}
		receipts[i] = keyed{journal.ReceiptKey(op), journal.StoredReceipt{Operation: op, Digest: value.Digest(id), Receipt: receipt}}
	}
	slices.SortFunc(receipts, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	for _, r := range receipts {
		if err := w.Receipt(r.StoredReceipt); err != nil {
			return err
		}
	}
	return nil
}

func (t *text) transcriptExport(messages int) (*bytes.Buffer, error) {
	export := new(bytes.Buffer)
	w := backup.NewWriter(export, backup.Header{Kind: v1alpha1.KindTranscript, ID: uuid.NewString(), Sequence: int64(messages)})
	now := time.Now().Truncate(time.Second)
	for i := range int64(messages) {
		if err := w.Message(transcript.Message{Index: i, Message: t.message(), Time: now}); err != nil {
			return nil, err
		}
	}
	_, err := w.Close()
	return export, err
}
