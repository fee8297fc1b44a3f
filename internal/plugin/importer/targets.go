package importer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	// titleAnnotation has what the other tool called a conversation.
	titleAnnotation = "mnemo.dev/title"
	// originAnnotation has a digest of its id there, by which a later export finds it again.
	originAnnotation = "mnemo.dev/imported-from"
	maxTitleRunes    = 256
)

// targetsOf names the entity for each part of a file, and opens those that exist.
func targetsOf(ctx context.Context, c *client.Client, ref client.Ref, file *source.File) ([]*EntityPlan, error) {
	n := namer{client: c, kind: file.Kind, ref: ref, numbered: file.Several}
	if file.Kind == v1alpha1.KindMemories {
		return n.open(ctx, []int{0})
	}
	var numbers []int
	for _, conversation := range file.Conversations {
		numbers = append(numbers, conversation.Number)
	}
	open := func() ([]*EntityPlan, error) { return n.open(ctx, numbers) }
	if file.Conversations[0].ID != "" {
		open = func() ([]*EntityPlan, error) { return n.findAgain(ctx, file.Conversations) }
	}
	targets, err := open()
	if err != nil {
		return nil, err
	}
	for i, target := range targets {
		target.conversation, target.annotations = file.Conversations[i], map[string]string{}
		if target.Title = titleOf(target.conversation); target.Title != "" {
			target.annotations[titleAnnotation] = target.Title
		}
		if id := target.conversation.ID; id != "" {
			target.annotations[originAnnotation] = value.Digest(id)
		}
	}
	return targets, nil
}

// titleOf returns a title as one short line, without the characters that kubectl cannot print.
func titleOf(c *source.Conversation) string {
	words := strings.FieldsFunc(c.Title, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || !value.IsPortable(string(r))
	})
	return fmt.Sprintf("%.*s", maxTitleRunes, strings.Join(words, " "))
}

// namer opens NAME, or NAME-0, NAME-1 and so on.
type namer struct {
	client   *client.Client
	kind     v1alpha1.EntityKind
	ref      client.Ref
	numbered bool
}

func (n namer) open(ctx context.Context, numbers []int) ([]*EntityPlan, error) {
	targets := make([]*EntityPlan, len(numbers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, number := range numbers {
		t := &EntityPlan{ref: n.ref}
		if n.numbered {
			t.ref.Name = fmt.Sprintf("%s-%d", n.ref.Name, number)
		}
		t.Name, targets[i] = t.ref.Name, t
		group.Go(func() error {
			if problems := validation.IsDNS1123Subdomain(t.Name); len(problems) > 0 {
				return fmt.Errorf("%q cannot name a %s: %s", t.Name, n.kind, strings.Join(problems, "; "))
			}
			e, err := edit.Open(ctx, n.client, n.kind, t.ref, false)
			if err == nil {
				t.Existing, t.ref = e, e.Ref()
			} else if errors.Is(err, client.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return targets, group.Wait()
}

// findAgain gives each conversation the Transcript that an earlier import made for it, and the others the names
// that are free. An export lists its newest conversation first, so their places change from one to the next.
func (n namer) findAgain(ctx context.Context, conversations []*source.Conversation) ([]*EntityPlan, error) {
	// The search ends after this many free names in a row, which is more than a killed import leaves.
	const gap = 64
	known := map[string][]*EntityPlan{}
	// wanted counts the conversations by their origins, and missing those that have not been found.
	wanted, missing := map[string]int{}, len(conversations)
	for _, c := range conversations {
		wanted[value.Digest(c.ID)]++
	}
	recognise := func(t *EntityPlan) {
		if origin := t.Existing.Annotations()[originAnnotation]; wanted[origin] > len(known[origin]) {
			known[origin], missing = append(known[origin], t), missing-1
		}
	}
	// An earlier export may have had one conversation where this has several, or the other way round.
	several := n.numbered
	n.numbered = false
	free, err := n.open(ctx, []int{0})
	if err != nil {
		return nil, err
	}
	if free[0].Existing != nil {
		recognise(free[0])
	}
	if n.numbered = true; several {
		free = nil
	}
	for start, inARow := 0, 0; missing > 0 && (inARow < gap || len(free) < missing); start += gap {
		numbers := make([]int, gap)
		for i := range numbers {
			numbers[i] = start + i
		}
		opened, err := n.open(ctx, numbers)
		if err != nil {
			return nil, err
		}
		for _, t := range opened {
			if t.Existing == nil {
				free, inARow = append(free, t), inARow+1
			} else {
				inARow = 0
				recognise(t)
			}
		}
	}
	targets := make([]*EntityPlan, len(conversations))
	for i, c := range conversations {
		if origin := value.Digest(c.ID); len(known[origin]) > 0 {
			targets[i], known[origin] = known[origin][0], known[origin][1:]
		} else {
			targets[i], free = free[0], free[1:]
		}
	}
	return targets, nil
}
