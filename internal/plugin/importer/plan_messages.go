package importer

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func (p *planner) planMessages(ctx context.Context, all []Message) error {
	digests := make([]string, len(all))
	for i, m := range all {
		digests[i] = messageDigest(m.Message)
		p.addPrefix(digests[i])
	}
	done, err := p.imported(ctx, p.size.Basis)
	p.target.Skipped, p.target.Added = done, len(all)-done
	if err != nil || done == len(all) {
		return err
	}
	for i := done; i < len(all); i++ {
		m := all[i].Message
		growth := transcript.Message{Message: m}.Entry().Size()
		err := p.reserve(entry{index: i, offset: all[i].offset, wire: transcript.Encode(m), growth: growth})
		if err != nil {
			return err
		}
		p.open.messages = append(p.open.messages, m)
	}
	if err := p.closeBatch(len(all)); err != nil {
		return err
	}
	switch {
	case p.size.Count == int64(done):
		// The transcript holds only the start of this file, so there is no need to read it.
		return nil
	case len(p.file.Conversations) > 1 && done == 0:
		// The user did not choose this name, and its messages would mix with those of another conversation.
		return p.file.errorf(all[0].offset,
			"transcript/%s holds another conversation; import the file under another name", p.target.Name)
	}
	held, err := p.countMessages(ctx)
	if err != nil {
		return err
	}
	var repeats []int
	for i, digest := range digests {
		held[digest]--
		if held[digest] >= 0 && i >= done {
			repeats = append(repeats, all[i].offset)
		}
	}
	const choices = "import it under another name, or pass --duplicates=add to append it"
	return p.refuseEditedCopy(repeats, len(all)-done, choices)
}

// countMessages counts the messages that the transcript held at p.size, by their digests.
func (p *planner) countMessages(ctx context.Context) (map[string]int, error) {
	stored, err := p.entity.(*client.Transcript).Range(ctx, client.RangeRef{ID: p.size.Basis.ID, Count: p.size.Count})
	if err != nil {
		return nil, err
	}
	held := map[string]int{}
	for m, err := range stored.Messages(ctx) {
		if err != nil {
			return nil, err
		}
		held[messageDigest(m.Message)]++
	}
	return held, nil
}

// messageDigest leaves out the format, since a conversation may show its provider only as it grows.
func messageDigest(m v1alpha1.Message) string {
	text := m.JSON
	if m.Format == "" {
		text = value.Marshal(transcript.Speech(m))
	}
	canonical, _ := value.Canonical([]byte(text)) // a decoded message is valid JSON
	return value.Digest(string(canonical))
}
