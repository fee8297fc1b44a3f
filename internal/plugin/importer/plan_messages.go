package importer

import (
	"context"

	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func (p *planner) planMessages(ctx context.Context, all []source.Message) error {
	for _, m := range all {
		p.prefixes.add(m.Identity)
	}
	err := p.readHistory(ctx, p.size.Basis)
	done, _ := p.history.imported(p.prefixes)
	p.target.Skipped, p.target.Added = done, len(all)-done
	if err != nil || done == len(all) {
		return err
	}
	for i := done; i < len(all); i++ {
		m := all[i].Message
		growth := transcript.Message{Message: m}.Entry().Size()
		err := p.reserve(entry{index: i, offset: all[i].Offset, wire: transcript.Encode(m), growth: growth})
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
	case p.file.Several && done == 0:
		// The user did not choose this name, and its messages would mix with those of another conversation.
		return p.skipConversation(p.file.Errorf(all[0].Offset, "transcript/%s holds another conversation, "+
			"or another branch of this one; import the file under another name", p.target.Name))
	}
	held, err := p.countMessages(ctx)
	if err != nil {
		return err
	}
	var repeats []int
	for i, m := range all {
		digest := source.MessageDigest(m.Message)
		held[digest]--
		if held[digest] >= 0 && i >= done {
			repeats = append(repeats, all[i].Offset)
		}
	}
	const choices = "import it under another name, or pass --duplicates=add to append it"
	return p.refuseEditedCopy(repeats, len(all)-done, choices)
}

// skipConversation returns a fault, or else plans to write nothing.
func (p *planner) skipConversation(err error) error {
	p.target.Skipped, p.target.Added, p.target.batches = p.target.Skipped+p.target.Added, 0, nil
	return p.file.Skip(err)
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
		held[source.MessageDigest(m.Message)]++
	}
	return held, nil
}
