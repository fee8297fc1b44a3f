package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// Duplicates says what becomes of entries without a key whose value the entity already holds.
type Duplicates string

// The choices of Duplicates.
const (
	// DuplicatesAuto adds them, unless they are so many that the file must be an edited copy of an earlier one.
	DuplicatesAuto Duplicates = "auto"
	DuplicatesAdd  Duplicates = "add"
	DuplicatesSkip Duplicates = "skip"
)

// parallelism is how many entities are planned, or written, at a time.
const parallelism = 8

// Plan is what a file would change.
type Plan struct {
	File    *File
	Targets []*EntityPlan

	client *client.Client
}

// EntityPlan is the part of a Plan for one entity.
type EntityPlan struct {
	Name string `json:"name"`
	// Added, Updated and Skipped add up to the entity's entries in the file.
	Added   int `json:"added"`
	Updated int `json:"updated"`
	Skipped int `json:"skipped"`

	// Existing is nil if the import creates the entity.
	Existing edit.Entity `json:"-"`

	// ref has an id if the entity exists, so that the plan is not run on a namesake.
	ref     client.Ref
	batches []batch
}

// NewPlan compares a file with the entity that ref names, or with NAME-0, NAME-1 and so on if the
// file has several conversations. It makes every check that a write would, and writes nothing.
func NewPlan(ctx context.Context, c *client.Client, ref client.Ref, file *File, duplicates Duplicates) (*Plan, error) {
	if duplicates == DuplicatesSkip && file.Kind == v1alpha1.KindTranscript {
		return nil, errors.New("--duplicates=skip is for memories; in a conversation it would leave gaps")
	}
	plan := &Plan{File: file, client: c, Targets: make([]*EntityPlan, max(len(file.Conversations), 1))}
	for i := range plan.Targets {
		own := ref
		if len(plan.Targets) > 1 {
			own.Name = fmt.Sprintf("%s-%d", ref.Name, i)
		}
		plan.Targets[i] = &EntityPlan{Name: own.Name, ref: own}
	}
	// The limit stays 0 if the manager is too old to tell, or the user may not write. A write is then the only check.
	limit, _ := c.MaxEntityBytes(ctx, file.Kind, plan.Targets[0].ref)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, target := range plan.Targets {
		p := &planner{client: c, file: file, duplicates: duplicates, limit: limit, target: target}
		group.Go(func() error { return p.plan(ctx, i) })
	}
	return plan, group.Wait()
}

// planner works out one Target.
type planner struct {
	client     *client.Client
	file       *File
	duplicates Duplicates
	// limit is the size at which an entity refuses to grow, or 0 if that is not known.
	limit  int64
	target *EntityPlan

	// entity is nil, and size is zero, if the entity does not exist.
	entity edit.Entity
	size   client.Size

	// prefixes[i] is a digest of the file's entries up to and including i. A batch takes the prefix that it completes
	// as its operation. So the receipts tell how much of any file has been imported, however that was cut into
	// batches, and they hold none of its text.
	prefixes []string
	// open is the batch that is being filled.
	open batch
	// growth is the least that the entries so far add to the entity's size.
	growth int64
	// tooLarge is the error for the entry that took the entity past the limit, for as long as it stays past it.
	tooLarge error
}

func (p *planner) plan(ctx context.Context, conversation int) error {
	if problems := validation.IsDNS1123Subdomain(p.target.Name); len(problems) > 0 {
		return fmt.Errorf("%q cannot name a %s: %s", p.target.Name, p.file.Kind, strings.Join(problems, "; "))
	}
	if err := p.openEntity(ctx); err != nil && !errors.Is(err, client.ErrNotFound) {
		return err
	}
	if p.file.Kind == v1alpha1.KindMemories {
		return p.planMemories(ctx)
	}
	return p.planMessages(ctx, p.file.Conversations[conversation])
}

func (p *planner) openEntity(ctx context.Context) error {
	e, err := edit.Open(ctx, p.client, p.file.Kind, p.target.ref, false)
	if err != nil {
		return err
	}
	p.entity, p.target.Existing, p.target.ref = e, e, e.Ref()
	p.size, err = e.Size(ctx)
	return err
}

// operationContext is the contextId of every request of an import.
const operationContext = "mnemo-import"

func (p *planner) addPrefix(entry string) {
	var previous string
	if len(p.prefixes) > 0 {
		previous = p.prefixes[len(p.prefixes)-1]
	}
	p.prefixes = append(p.prefixes, value.Digest(previous+entry))
}

// imported is the length of the longest prefix that had a receipt at basis. Later receipts are left out,
// so that what another import of the file writes meanwhile is either seen with its receipt or not at all.
func (p *planner) imported(ctx context.Context, basis client.Basis) (int, error) {
	if p.entity == nil {
		return 0, nil
	}
	receipts, err := p.entity.Receipts(ctx, operationContext)
	for i, prefix := range slices.Backward(p.prefixes) {
		if receipt, found := receipts[prefix]; found && receipt.Sequence <= basis.Sequence {
			return i + 1, nil
		}
	}
	return 0, err
}

// refuseEditedCopy stops an import that would mostly repeat what is there. Entries without a key have no identity but
// their place in the file, so only the user knows whether equal ones are the same. Repeats holds their offsets.
func (p *planner) refuseEditedCopy(repeats []int, total int, choices string) error {
	if p.duplicates != DuplicatesAuto || 2*len(repeats) <= total {
		return nil
	}
	return p.file.errorf(repeats[0], "%s %q already holds this entry, and %d of the %d to add in all, so this may be "+
		"an edited copy of an earlier file; %s", p.file.Kind, p.target.Name, len(repeats), total, choices)
}
