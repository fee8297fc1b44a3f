package backup

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Writer is a Sink that writes an export, one entry a line. Until Close the output is not valid JSON,
// so an export that was cut short cannot pass for a whole one.
type Writer struct {
	// out keeps its first error and returns it from every later write.
	out *bufio.Writer
	// open names the list that is being written, and ahead the lists that follow it.
	open   string
	ahead  []string
	counts Counts
}

// NewWriter starts an export.
func NewWriter(out io.Writer, header Header) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), ahead: lists[header.Kind]}
	fmt.Fprint(w.out, strings.TrimSuffix(value.Armor(value.Marshal(header)), "}"))
	return w
}

// Item implements Sink.
func (w *Writer) Item(item memories.Item) error {
	return w.add(listItems, itemLine{
		item.ID, item.Key, item.Value.Encode(), item.CreatedSequence,
		item.CreatedAt.UTC(), item.UpdatedAt.UTC(), item.At.UTC(), item.ExpiresAt.UTC(),
	})
}

// Message implements Sink.
func (w *Writer) Message(m transcript.Message) error {
	return w.add(listMessages, messageLine{m.Index, transcript.Encode(m.Message), m.Time.UTC()})
}

// Receipt implements Sink.
func (w *Writer) Receipt(stored journal.StoredReceipt) error {
	r := stored.Receipt
	line := receiptLine{stored.Operation, stored.Digest, r.StartSequence, r.Sequence, r.Changes, r.Start, r.Count}
	return w.add(listReceipts, line)
}

// Segment implements Sink.
func (w *Writer) Segment(start int64) error { return w.add(listSegments, start) }

// Expiry implements Sink.
func (*Writer) Expiry(memories.Expiry) error { return nil }

func (w *Writer) add(list string, line any) error {
	w.advance(list)
	if w.open != list {
		return fmt.Errorf("an entry of %s is out of place in this export", list)
	}
	separator, count := ",\n", w.counts.of(list)
	if *count == 0 {
		separator = "\n"
	}
	*count++
	_, err := fmt.Fprint(w.out, separator, value.Marshal(line))
	return err
}

// advance ends the open list and begins the following ones, up to the one named.
func (w *Writer) advance(list string) {
	for w.open != list && len(w.ahead) > 0 {
		if w.open != "" {
			fmt.Fprint(w.out, "\n]")
		}
		w.open, w.ahead = w.ahead[0], w.ahead[1:]
		fmt.Fprintf(w.out, ",\n%q:[", w.open)
	}
}

// Close ends the export and says what it holds.
func (w *Writer) Close() (Counts, error) {
	w.advance("counts") // which is no list, so every list that is left gets written
	fmt.Fprintf(w.out, "\n],\n\"counts\":%s}\n", value.Marshal(w.counts))
	return w.counts, w.out.Flush()
}
