package importer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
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

// Plan is what a file would change.
type Plan struct {
	Targets []*Target

	file  *File
	store *storage.Store
}

// Target is the part of a Plan for one entity.
type Target struct {
	Name string `json:"name"`
	// Added, Updated and Skipped add up to the entity's entries in the file.
	Added   int `json:"added"`
	Updated int `json:"updated"`
	Skipped int `json:"skipped"`

	// ref has an id if the entity exists, so that the plan is not run on a namesake.
	ref     client.Ref
	batches []batch
}

// Prepare compares a file with the entity that ref names, or with NAME-0, NAME-1 and so on if the
// file has several conversations. It makes every check that a write would, and writes nothing.
func Prepare(ctx context.Context, s *storage.Store, ref storage.Ref, file *File, duplicates Duplicates) (*Plan, error) {
	if duplicates == DuplicatesSkip && file.Kind == v1alpha1.KindTranscript {
		return nil, errors.New("--duplicates=skip is for memories; in a conversation it would leave gaps")
	}
	plan := &Plan{file: file, store: s, Targets: make([]*Target, max(len(file.Conversations), 1))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Parallelism)
	for i := range plan.Targets {
		p := planner{store: s, file: file, ref: ref, duplicates: duplicates}
		if len(plan.Targets) > 1 {
			p.ref.Name = fmt.Sprintf("%s-%d", ref.Name, i)
		}
		group.Go(func() (err error) {
			plan.Targets[i], err = p.prepare(ctx, i)
			return err
		})
	}
	return plan, group.Wait()
}

// planner works out one Target.
type planner struct {
	store      *storage.Store
	file       *File
	ref        storage.Ref
	duplicates Duplicates
}

func (p planner) prepare(ctx context.Context, conversation int) (target *Target, err error) {
	if problems := validation.IsDNS1123Subdomain(p.ref.Name); len(problems) > 0 {
		return nil, fmt.Errorf("%q cannot name a %s: %s", p.ref.Name, p.ref.Kind, strings.Join(problems, "; "))
	}
	// The snapshot is nil if the entity does not exist.
	plan := func(snapshot *storage.Snapshot) (err error) {
		target = &Target{Name: p.ref.Name, ref: client.Ref{Namespace: p.ref.Namespace, Name: p.ref.Name}}
		if snapshot != nil {
			target.ref.ID = snapshot.State.ID
		}
		if p.ref.Kind == v1alpha1.KindMemories {
			return p.planMemories(ctx, target, snapshot)
		}
		return p.planMessages(ctx, target, snapshot, p.file.Conversations[conversation])
	}
	if err = p.store.Read(ctx, p.ref, plan); target == nil && apierrors.IsNotFound(err) {
		err = plan(nil)
	}
	return target, err
}

// operationContext is the contextId of every request of an import.
const operationContext = "mnemo-import"

// prefixes names each start of a file: prefixes[i] stands for its entries up to and including i.
// A batch takes the name of the prefix that it completes as its operation. So the receipts tell how much
// of any file has been imported, however that was cut into batches, and they hold none of its text.
type prefixes []string

func (ps prefixes) add(entry string) prefixes {
	var previous string
	if len(ps) > 0 {
		previous = ps[len(ps)-1]
	}
	return append(ps, value.Digest(previous+entry))
}

// imported is the length of the longest prefix that has a receipt.
func (ps prefixes) imported(ctx context.Context, snapshot *storage.Snapshot) (int, error) {
	if snapshot == nil {
		return 0, nil
	}
	receipts := map[string]bool{}
	for stored, err := range snapshot.Receipts(ctx) {
		if err != nil {
			return 0, err
		}
		if stored.Operation.ContextID == operationContext {
			receipts[stored.Operation.Position] = true
		}
	}
	length := len(ps)
	for length > 0 && !receipts[ps[length-1]] {
		length--
	}
	return length, nil
}

// refuseEditedCopy stops an import that would mostly repeat what is there. Entries without a key have
// no identity but their place in the file, so only the user knows whether equal ones are the same.
func (p planner) refuseEditedCopy(repeats, total, firstOffset int, choices string) error {
	if p.duplicates != DuplicatesAuto || 2*repeats <= total {
		return nil
	}
	return p.file.source.errorAt(firstOffset, fmt.Errorf(
		"%s %q already holds this entry, and %d of the %d to add in all, so this may be an edited copy of an earlier file; %s",
		p.ref.Kind, p.ref.Name, repeats, total, choices))
}
