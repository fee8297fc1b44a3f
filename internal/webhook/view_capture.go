package webhook

import (
	"context"
	"errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

// keepCapture sets what a Once View keeps outside its status, whatever was submitted: the field restored and the
// fingerprint of its capture. Both come from the dump that the View is created from, and last as long as its spec.
// Whoever creates a View needs get on its sources, and so can show nothing that they could not read.
func (s *server) keepCapture(r *review, submitted, old *v1alpha1.View, newSpec bool) error {
	var restored *v1alpha1.Capture
	var fingerprint string
	switch {
	case old == nil:
		var err error
		if restored, fingerprint, err = view.FromDump(submitted); err != nil {
			return err
		}
	case newSpec: // Both are dropped.
	case s.isManager(r):
		return nil
	default:
		restored, fingerprint = old.Restored, old.Annotations[view.FingerprintAnnotation]
	}
	if restored != nil {
		r.set("/restored", restored)
	} else if submitted.Restored != nil {
		r.remove("/restored")
	}
	if name := view.FingerprintAnnotation; submitted.Annotations[name] != fingerprint {
		submitted.Annotations = r.setEntry("annotations", submitted.Annotations, name, fingerprint)
	}
	return nil
}

// maxHeldBytes is the size of the largest View whose refusal is held back. Larger ones would take too much memory.
const maxHeldBytes = 16 << 10

// answerInline puts the capture of an Inline View in the answer.
//
// If the queue is full, the refusal is held back for as long as a caller may wait in the queue. A caller that is
// refused at once retries at once, and a few hundred of those keep the API server too busy to serve other namespaces.
func (s *server) answerInline(ctx context.Context, r *review, inline *v1alpha1.View) error {
	options := view.Options{MaxBytes: view.MaxEntryBytes, Expected: inline.Expected}
	captured, err := s.Capturer.Capture(ctx, inline, options)
	if errors.Is(err, queue.ErrFull) && len(r.Object.Raw) <= maxHeldBytes {
		held, cancel := context.WithTimeout(ctx, query.Patience)
		defer cancel()
		<-held.Done()
	}
	r.set("/capture", captured)
	return err
}
