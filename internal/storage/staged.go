package storage

import (
	"context"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// StagedRequest reads the request that a staged Page holds.
func (s *Snapshot) StagedRequest(ctx context.Context, page string) (v1alpha1.Request, error) {
	n, err := s.tree.Load(ctx, page)
	if err != nil {
		return v1alpha1.Request{}, err
	}
	return n.Request(page)
}

// Unstaged returns some commits of the journal with their text.
func (s *Snapshot) Unstaged(ctx context.Context, commits []v1alpha1.Commit) ([]v1alpha1.Commit, error) {
	at := slices.IndexFunc(commits, func(c v1alpha1.Commit) bool { return c.Staged != "" })
	if at < 0 { // A journal has one at most.
		return commits, nil
	}
	page, whole := commits[at].Staged, slices.Clone(commits)
	request, err := s.StagedRequest(ctx, page)
	if err != nil {
		return nil, err
	}
	if whole[at], err = journal.Unstaged(commits[at], request); err != nil {
		return nil, refusal.New(v1alpha1.ReasonCorrupt, "", "Page %s cannot be used: %v", page, err)
	}
	return whole, nil
}
