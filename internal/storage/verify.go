package storage

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Walk gives the sink everything that the entity holds, in one pass over its Pages.
func (s *Snapshot) Walk(ctx context.Context, sink backup.Sink) error {
	header := backup.HeaderOf(s.Head)
	for entry, err := range scan(ctx, s, "", "~", func(e journal.Entry) (journal.Entry, error) { return e, nil }) {
		if err == nil {
			err = backup.Feed(sink, header, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Verify reads every Page of head from the API server, and makes each check that a restore makes of an export.
// Contracts holds the head's contract, if that exists.
func (s *Store) Verify(ctx context.Context, head v1alpha1.Head, contracts memories.Contracts) (backup.Counts, error) {
	checker, err := backup.NewChecker(backup.HeaderOf(head), contracts, func(journal.Entry) error { return ctx.Err() })
	if err == nil {
		err = s.UncachedSnapshot(head).Walk(ctx, checker)
	}
	if err == nil {
		err = checker.Matches(head.GetState())
	}
	// Here it is not input that is at fault, but what is stored.
	if wrong, ok := errors.AsType[*refusal.Error](err); ok && wrong.Reason == v1alpha1.ReasonInvalid {
		logger(ctx).Info("Reporting stored content that fails a check as corrupt", "field", wrong.Field)
		err = refusal.New(v1alpha1.ReasonCorrupt, wrong.Field, "%s", wrong.Message)
	}
	return checker.Counts(), err
}

// Contracts loads the contracts that the pins name from the API server. A pin may be nil.
// The manager, which needs them for every write, has package contractcache instead.
func (s *Store) Contracts(ctx context.Context, namespace string, pins ...*v1alpha1.PinnedContract) (memories.Contracts, error) {
	var refs []v1alpha1.ContractReference
	for _, pin := range pins {
		if pin != nil {
			refs = append(refs, contract.Reference(*pin))
		}
	}
	return memories.LoadContracts(refs, func(_ v1alpha1.ContractReference, name string) (*contract.Contract, error) {
		var object v1alpha1.ContentContract
		err := decode(s.rest.Get().Namespace(namespace).Resource("contentcontracts").Name(name).Do(ctx), &object)
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		compiled, err := contract.Compile(object.Spec)
		if err != nil {
			return nil, fmt.Errorf("ContentContract %q: %w", name, err)
		}
		return compiled, nil
	})
}
