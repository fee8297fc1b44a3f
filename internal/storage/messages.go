package storage

import (
	"cmp"
	"context"
	"iter"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Messages yields those messages of a Transcript whose indexes are at least from and below to.
// A retracted message is simply not there.
func (s *Snapshot) Messages(ctx context.Context, from, to int64) iter.Seq2[transcript.Message, error] {
	return scan(ctx, s, s.tree.Scan, s.messageKey(from), s.messageKey(to), transcript.ParseMessage)
}

// MessagesBackward is Messages from the last to the first.
func (s *Snapshot) MessagesBackward(ctx context.Context, from, to int64) iter.Seq2[transcript.Message, error] {
	return scan(ctx, s, s.tree.ScanBackward, s.messageKey(from), s.messageKey(to), transcript.ParseMessage)
}

func (s *Snapshot) messageKey(index int64) string {
	return transcript.MessageKey(min(max(index, 0), s.State.Count))
}

// MessagesAt looks up the first message at or after each index, and returns them by their own indexes.
func (s *Snapshot) MessagesAt(ctx context.Context, indexes []int64) (map[int64]transcript.Message, error) {
	if _, err := s.recent(ctx); err != nil { // or each reader would work it out
		return nil, err
	}
	var held largeValues
	first := func(ctx context.Context, index int64) (transcript.Message, bool, error) {
		for m, err := range s.Messages(ctx, index, s.State.Count) {
			return m, err == nil, cmp.Or(err, held.add(len(m.Content)+len(m.JSON)+len(m.Metadata)))
		}
		return transcript.Message{}, false, nil
	}
	found, err := lookUp(ctx, indexes, s.messageKey, first)
	messages := make(map[int64]transcript.Message, len(found))
	for _, m := range found {
		messages[m.Index] = m
	}
	return messages, err
}

// HasGaps reports whether any message has been retracted.
func (s *Snapshot) HasGaps() bool { return s.State.Retracted > 0 || len(s.tree.Cut) > 0 }

// Retracting measures the messages that the journal retracts, which the state's numbers do not take in yet.
// It reads them all.
func (s *Snapshot) Retracting(ctx context.Context) (count, bytes int64, _ error) {
	uncut := s.tree
	uncut.Cut = nil
	size := func(entry journal.Entry) (int64, error) { return entry.Size(), nil }
	for _, span := range transcript.Retractions(s.State.Journal) {
		for size, err := range scan(ctx, s, uncut.Scan, span.From, span.To, size) {
			if err != nil {
				return 0, 0, err
			}
			count, bytes = count+1, bytes+size
		}
	}
	return count, bytes, nil
}

// SegmentStarts yields the first index of each segment of a Transcript but the first, in order.
func (s *Snapshot) SegmentStarts(ctx context.Context) iter.Seq2[int64, error] {
	return Scan(ctx, s, transcript.SegmentPrefix, transcript.ParseSegment)
}
