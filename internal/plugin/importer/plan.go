// Package importer writes what a file holds to Mnemo, once.
//
// The package source reads the file, [NewPlan] compares it with the cluster, and [Plan.Run] writes what is missing.
package importer

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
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
	File    *source.File
	Targets []*EntityPlan

	client *client.Client
}

// EntityPlan is the part of a Plan for one entity.
type EntityPlan struct {
	Name  string `json:"name"`
	Title string `json:"title,omitempty"`
	// Added, Updated and Skipped add up to the entity's entries in the file.
	Added   int `json:"added"`
	Updated int `json:"updated"`
	Skipped int `json:"skipped"`

	// Existing is nil if the import creates the entity.
	Existing edit.Entity `json:"-"`

	// ref has an id if the entity exists, so that the plan is not run on a namesake.
	ref     client.Ref
	batches []batch
	// conversation is nil for a Memories.
	conversation *source.Conversation
	annotations  map[string]string
}

// NewPlan compares a file with the entity that ref names, or with NAME-0, NAME-1 and so on if the
// file has several conversations. It makes every check that a write would, and writes nothing.
func NewPlan(
	ctx context.Context, c *client.Client, ref client.Ref, file *source.File, duplicates Duplicates,
) (*Plan, error) {
	if duplicates == DuplicatesSkip && file.Kind == v1alpha1.KindTranscript {
		return nil, errors.New("--duplicates=skip is for memories; in a conversation it would leave gaps")
	}
	targets, err := targetsOf(ctx, c, ref, file)
	if err != nil {
		return nil, err
	}
	plan := &Plan{File: file, client: c, Targets: targets}
	// The limit stays 0 if the manager is too old to tell, or the user may not write. A write is then the only check.
	limit, _ := c.MaxEntityBytes(ctx, file.Kind, plan.Targets[0].ref)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, target := range plan.Targets {
		p := &planner{client: c, file: file, duplicates: duplicates, limit: limit, target: target}
		group.Go(func() error { return p.plan(ctx) })
	}
	return plan, group.Wait()
}

// planner works out one Target.
type planner struct {
	client     *client.Client
	file       *source.File
	duplicates Duplicates
	// limit is the size at which an entity refuses to grow, or 0 if that is not known.
	limit  int64
	target *EntityPlan

	// entity is nil, and size is zero, if the entity does not exist.
	entity   edit.Entity
	size     client.Size
	inBucket bool

	prefixes prefixes
	history  history
	// open is the batch that is being filled.
	open batch
	// growth is the least that the entries so far add to the entity's size.
	growth int64
	// tooLarge is the error for the entry that took the entity past the limit, for as long as it stays past it.
	tooLarge error
}

func (p *planner) plan(ctx context.Context) error {
	p.inBucket = p.file.InBucket()
	if p.entity = p.target.Existing; p.entity != nil {
		var err error
		if p.size, err = p.entity.Size(ctx); err != nil {
			return err
		}
		p.inBucket = p.size.InBucket
	}
	if p.file.Kind == v1alpha1.KindMemories {
		return p.planMemories(ctx)
	}
	return p.planMessages(ctx, p.target.conversation.Messages)
}

// refuseEditedCopy stops an import that would mostly repeat what is there. Entries without a key have no identity but
// their place in the file, so only the user knows whether equal ones are the same. Repeats holds their offsets.
func (p *planner) refuseEditedCopy(repeats []int, total int, choices string) error {
	if p.duplicates != DuplicatesAuto || 2*len(repeats) <= total {
		return nil
	}
	return p.file.Errorf(repeats[0], "%s %q already holds this entry, and %d of the %d to add in all, so this may be "+
		"an edited copy of an earlier file; %s", p.file.Kind, p.target.Name, len(repeats), total, choices)
}
