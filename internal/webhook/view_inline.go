package webhook

import (
	"context"
	"errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

// maxHeldBytes is the size of the largest View whose refusal is held back. Larger ones would take too much memory.
const maxHeldBytes = 16 << 10

// answerInline puts the capture of an Inline View of some size in the verdict.
//
// A caller that finds the queue full gets its Busy no sooner than one that waited there. Sent away at once it would
// be back at once, and a few hundred such callers keep the API server too busy to serve other namespaces.
func (s *server) answerInline(ctx context.Context, inline *v1alpha1.View, bytes int, v *verdict) error {
	captured, err := s.Capturer.Capture(ctx, inline, view.Options{MaxBytes: view.MaxEntryBytes, Expected: inline.Expected})
	if errors.Is(err, queue.ErrFull) && bytes <= maxHeldBytes {
		held, cancel := context.WithTimeout(ctx, query.Patience)
		defer cancel()
		<-held.Done()
	}
	v.set("/capture", captured)
	return err
}
