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
	// There is no need to read a transcript that holds only the start of this file.
	if err == nil && done < len(all) && p.size.Count != int64(done) {
		done, err = p.compare(ctx, all, done)
	}
	if p.target.Skipped, p.target.Added = done, len(all)-done; err != nil || done == len(all) {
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
	return p.closeBatch(len(all))
}

// compare returns how many messages to pass over, in a transcript that has more than the done ones of this file.
// It refuses to append what would mostly repeat it.
func (p *planner) compare(ctx context.Context, all []source.Message, done int) (int, error) {
	held, err := p.readTranscript(ctx, all)
	switch {
	case err != nil:
		return 0, err
	case held.shared > done && (held.differsAt < 0 || held.shared == len(all) || p.duplicates == DuplicatesAdd):
		return held.shared, nil
	case held.shared > done:
		return len(all), p.file.Skip(p.file.Errorf(all[held.shared].Offset, "from here on the conversation "+
			"differs from transcript/%s; run `kubectl mnemo retract %[1]s --from %d` and import it again, "+
			"or pass --duplicates=add to append the rest", p.target.Name, held.differsAt))
	case p.file.Several && done == 0:
		// The user did not choose this name, and its messages would mix with those of another conversation.
		return len(all), p.file.Skip(p.file.Errorf(all[0].Offset,
			"transcript/%s holds another conversation; import the file under another name", p.target.Name))
	}
	var repeats []int
	for i, m := range all {
		digest := source.MessageDigest(m.Message)
		if held.counts[digest]--; held.counts[digest] >= 0 && i >= done {
			repeats = append(repeats, m.Offset)
		}
	}
	const choices = "import it under another name, or pass --duplicates=add to append it"
	return done, p.refuseEditedCopy(repeats, len(all)-done, choices)
}

// heldMessages is what an import must know of the messages that a transcript held at p.size.
type heldMessages struct {
	// counts holds their number by their digests.
	counts map[string]int
	// shared is how many of them are the start of the file, if that may have forked.
	// DiffersAt is the index of the next, or -1 if there is none.
	shared    int
	differsAt int64
}

func (p *planner) readTranscript(ctx context.Context, all []source.Message) (heldMessages, error) {
	held := heldMessages{counts: map[string]int{}, differsAt: -1}
	stored, err := p.entity.(*client.Transcript).Range(ctx, client.RangeRef{ID: p.size.Basis.ID, Count: p.size.Count})
	if err != nil {
		return held, err
	}
	for m, err := range stored.Messages(ctx) {
		if err != nil {
			return held, err
		}
		digest := source.MessageDigest(m.Message)
		held.counts[digest]++
		switch {
		case held.differsAt >= 0:
		case p.target.conversation.Forks && held.shared < len(all) && m.Message.At.Equal(all[held.shared].At) &&
			(m.Message.Redacted || digest == source.MessageDigest(all[held.shared].Message)):
			held.shared++
		default:
			held.differsAt = m.Ref.Index
		}
	}
	return held, nil
}
