package importer

import (
	"context"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

func (p planner) planMessages(ctx context.Context, target *Target, snapshot *storage.Snapshot, all []Message) error {
	b := batcher{target: target, source: p.file.source}
	digests := make([]string, len(all))
	for i, m := range all {
		digests[i] = messageDigest(m.Message)
		b.prefixes = b.prefixes.add(digests[i])
	}
	done, err := b.prefixes.imported(ctx, snapshot)
	if target.Skipped = done; err != nil || done == len(all) {
		return err
	}
	for i := done; i < len(all); i++ {
		m := all[i]
		open, err := b.reserve(entry{
			index: i, offset: m.offset, wire: transcript.Encode(m.Message), stored: transcript.Message{Message: m.Message}.Entry().Size(),
		})
		if err != nil {
			return err
		}
		open.messages = append(open.messages, m)
		target.Added++
	}
	b.close(len(all))
	switch {
	case snapshot == nil || snapshot.State.Count == int64(done):
		return nil
	case len(p.file.Conversations) > 1 && done == 0:
		// The user did not choose this name, and nothing can be taken out of a transcript again.
		return b.source.errorAt(all[0].offset, fmt.Errorf("transcript/%s holds another conversation; import the file under another name", p.ref.Name))
	}
	return p.checkRepeats(ctx, snapshot, all, digests, done)
}

func (p planner) checkRepeats(ctx context.Context, snapshot *storage.Snapshot, all []Message, digests []string, done int) error {
	held := map[string]int{}
	for m, err := range snapshot.Messages(ctx, 0, snapshot.State.Count) {
		if err != nil {
			return err
		}
		held[messageDigest(m.Message)]++
	}
	var repeats []int
	for i, digest := range digests {
		if held[digest]--; held[digest] >= 0 && i >= done {
			repeats = append(repeats, all[i].offset)
		}
	}
	if len(repeats) == 0 {
		return nil
	}
	return p.refuseEditedCopy(len(repeats), len(all)-done, repeats[0], "import it under another name, or pass --duplicates=add to append it")
}

// messageDigest leaves out the format, since a conversation may show its provider only as it grows.
func messageDigest(m v1alpha1.Message) string {
	text := m.JSON
	if m.Format == "" {
		text = value.Marshal(m)
	}
	canonical, _ := value.Canonical([]byte(text)) // a decoded message is valid JSON
	return value.Digest(string(canonical))
}
