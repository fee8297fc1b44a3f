package client

import (
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Host makes the Client one that answers a call within the manager; see package hosted.
func (s *settings) Host(parts hosted.Parts) { s.host = &parts }

// A tally counts what one read gathers. A program's own Client may gather any amount, and the manager's may not.
type tally struct {
	host  *hosted.Parts
	bytes int
}

// add counts more bytes. If they are too many, the refusal ends with advice.
func (t *tally) add(bytes int, advice string) error {
	if t.host == nil {
		return nil
	}
	if t.bytes += bytes; t.bytes > hosted.MaxBytes {
		return refusal.TooLarge("", "the manager reads at most %d bytes for one call; %s", hosted.MaxBytes, advice)
	}
	return t.host.Hold(int64(hosted.Copies * bytes))
}
