package controller

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

const (
	// A turn counts so many leaves and embeds about so many parts. Then the entity goes to the back of the queue.
	leavesPerTurn, partsPerTurn = 256, 512
	// probingParts is for a turn that cannot know yet how much room its vectors take.
	probingParts = 32
	// Refused texts are tried again after a pause that doubles, in case the embedder was at fault.
	firstRefusalPause, longestRefusalPause = time.Minute, 24 * time.Hour
)

var errStillCounting = errors.New("the turn has ended before all the texts were counted")

// backlog knows where an entity's texts without vectors are. It keeps a count for each leaf of the archive, and counts
// a leaf again only when its texts have changed, so a write to a large entity costs no more than one to a small one.
type backlog struct {
	space     vector.Space
	summary   archive.Summary[*stretch]
	stretches []*stretch

	// refused holds the texts that are left alone until retryAt, and refusal is why the last of them is there.
	refused      map[vector.Digest]bool
	refusal      error
	retryAt      time.Time
	refusalPause time.Duration
}

// stretch is the texts of one leaf.
type stretch struct {
	keys journal.Span
	// waiting and refused count those without a vector.
	waiting, refused int
	// taken means that a turn has worked on them, so that only a new count can tell whether its vectors were stored.
	taken bool
}

// turn is the texts that are embedded together.
type turn struct {
	texts []*wantedText
	// parts counts their parts, of which room makes the turn full.
	parts, room int
	// byDigest has the same texts.
	byDigest map[vector.Digest]*wantedText
}

// wantedText is a text with the items or messages that have it.
type wantedText struct {
	digest  vector.Digest
	parts   []string
	holders []textHolder
}

type textHolder struct {
	key     string
	stretch *stretch
}

func (t *turn) isFull() bool { return t.parts >= t.room }

func (t *turn) add(text search.Text, digest vector.Digest, in *stretch) {
	wanted := t.byDigest[digest]
	if wanted == nil {
		wanted = &wantedText{digest: digest, parts: vector.Parts(text.Content)}
		t.texts, t.byDigest[digest] = append(t.texts, wanted), wanted
	}
	wanted.holders = append(wanted.holders, textHolder{strings.Clone(text.Key), in})
	t.parts, in.taken = t.parts+len(wanted.parts), true
}

func (t *turn) contents() (contents [][]string) {
	for _, text := range t.texts {
		contents = append(contents, text.parts)
	}
	return contents
}

// nextTurn brings the counts up to date with head, and returns the first texts that wait.
func (b *backlog) nextTurn(ctx context.Context, p *pass, head v1alpha1.Head, space vector.Space) (turn, error) {
	// A place for large values is given back before the embedder is called, which may take long.
	gate := p.largeReads.Gate(head.GetNamespace())
	defer gate.Leave()
	ctx, snapshot := storage.WithGate(ctx, gate.Pass), p.Store.Snapshot(head)
	if b.space != space {
		*b = backlog{space: space, refused: map[vector.Digest]bool{}}
	}
	if err := b.countChanged(ctx, snapshot); err != nil {
		return turn{}, err
	}
	if len(b.refused) > 0 && !p.Clock.Now().Before(b.retryAt) {
		clear(b.refused)
		for _, s := range b.stretches {
			s.waiting, s.refused = s.waiting+s.refused, 0
		}
	}
	t := turn{room: partsPerTurn, byDigest: map[vector.Digest]*wantedText{}}
	if space.Dimensions == 0 {
		t.room = probingParts
	}
	for _, s := range b.stretches {
		if s.taken || s.waiting > 0 && !t.isFull() {
			if err := b.recount(ctx, snapshot, s, &t); err != nil {
				return turn{}, err
			}
		}
	}
	return t, nil
}

// countChanged counts the leaves that are new since the last turn.
func (b *backlog) countChanged(ctx context.Context, snapshot *storage.Snapshot) error {
	counted := 0
	b.summary.Of = func(entries []journal.Entry) (*stretch, error) {
		if len(entries) == 0 {
			return &stretch{}, nil
		}
		if counted++; counted > leavesPerTurn {
			return nil, errStillCounting
		}
		s := &stretch{keys: journal.Span{From: strings.Clone(entries[0].Key), To: entries[len(entries)-1].Key + "~"}}
		return s, b.recount(ctx, snapshot, s, nil)
	}
	defer func() { b.summary.Of = nil }() // or it would keep the Snapshot
	stretches, err := storage.Summarize(ctx, snapshot, &b.summary, search.Prefix(snapshot.Head.EntityKind()))
	if err == nil {
		b.stretches = stretches
	}
	return err
}

// recount counts a stretch anew. If there is a turn, that gets the texts which wait, for as long as it has room.
func (b *backlog) recount(ctx context.Context, snapshot *storage.Snapshot, s *stretch, t *turn) error {
	s.waiting, s.refused, s.taken = 0, 0, false
	for text, err := range snapshot.Texts(ctx, s.keys, true) {
		var isErasing bool
		if err == nil {
			isErasing, err = snapshot.IsErasing(ctx, text.Key)
		}
		if err != nil {
			s.taken = true
			return err
		}
		switch digest := vector.DigestOf(text.Content); {
		case digest == 0 || text.Embedding.IsOf(digest, b.space):
		case b.refused[digest]:
			s.refused++
		default:
			if s.waiting++; t != nil && !t.isFull() && !isErasing {
				t.add(text.Text, digest, s)
			}
		}
	}
	return nil
}

// takeIn notes what became of a turn's texts, and returns the embeddings by the keys of their items or messages.
func (b *backlog) takeIn(
	t turn, outcomes []embedder.Outcome, model vector.Digest, now time.Time,
) map[string]*vector.Embedding {
	made := map[string]*vector.Embedding{}
	for i, outcome := range outcomes {
		text := t.texts[i]
		if outcome.Refusal != nil {
			b.noteRefusal(text.digest, outcome.Refusal, now)
		}
		for _, holder := range text.holders {
			if outcome.Refusal != nil {
				holder.stretch.waiting--
				holder.stretch.refused++
			} else if outcome.Parts != nil {
				holder.stretch.waiting--
				made[holder.key] = &vector.Embedding{Model: model, Text: text.digest, Parts: outcome.Parts}
			}
		}
	}
	return made
}

func (b *backlog) noteRefusal(text vector.Digest, refusal error, now time.Time) {
	if len(b.refused) == 0 {
		b.refusalPause = min(max(2*b.refusalPause, firstRefusalPause), longestRefusalPause)
		b.retryAt = now.Add(b.refusalPause)
	}
	b.refused[text], b.refusal = true, refusal
}

// untilRetry is 0 if no text is refused.
func (b *backlog) untilRetry(now time.Time) time.Duration {
	if b.count().Refused == 0 {
		return 0
	}
	return max(b.retryAt.Sub(now), embedGap)
}

func (b *backlog) count() conditions.Backlog {
	total := conditions.Backlog{Refusal: b.refusal}
	for _, s := range b.stretches {
		total.Waiting, total.Refused = total.Waiting+s.waiting, total.Refused+s.refused
	}
	return total
}
