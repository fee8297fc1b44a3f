package journal_test

import (
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

func TestVectorsChangeTheRootOnlyWhileTheSweepSparesItsPages(t *testing.T) {
	subject := v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: "m", ID: "0198f3a0-0000-7000-8000-000000000001"}
	root, next := naming.PageName(subject, 4, "a"), naming.PageName(subject, 5, "b")
	behind, done, leaving := &v1alpha1.Vectors{Model: "1", Sequence: 2}, &v1alpha1.Vectors{Model: "1", Sequence: 3}, &v1alpha1.Vectors{}
	for name, c := range map[string]struct {
		semantic bool
		stored   *v1alpha1.Vectors
		swap     v1alpha1.VectorSwap
		allowed  bool
	}{
		"beginning":                {true, nil, v1alpha1.VectorSwap{Vectors: behind}, true},
		"storing":                  {true, behind, v1alpha1.VectorSwap{From: root, Root: next, Vectors: done}, true},
		"removing":                 {false, leaving, v1alpha1.VectorSwap{From: root, Root: next}, true},
		"before the beginning":     {true, nil, v1alpha1.VectorSwap{From: root, Root: next, Vectors: done}, false},
		"when none is missing":     {true, done, v1alpha1.VectorSwap{From: root, Root: next, Vectors: done}, false},
		"after another fold":       {true, behind, v1alpha1.VectorSwap{From: naming.PageName(subject, 3, "c"), Root: next, Vectors: done}, false},
		"after opting out":         {false, behind, v1alpha1.VectorSwap{From: root, Root: next, Vectors: done}, false},
		"forgetting that they are": {false, done, v1alpha1.VectorSwap{}, false},
	} {
		head := &v1alpha1.Memories{State: journal.NewState(subject)}
		head.Name, head.Spec.Search = subject.Name, &v1alpha1.SearchSettings{Semantic: c.semantic}
		head.State.Root, head.State.Sequence, head.State.Vectors = root, 3, c.stored
		state, err := journal.ApplyVectorSwap(head, c.swap)
		if (err == nil) != c.allowed || err == nil && state.Root == next && !journal.MayComeIntoUse(head.State, next) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
