package journal_test

import (
	"fmt"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func TestASupersededReadStartsAgainButNotForEver(t *testing.T) {
	supersededTimes := func(times int) (calls int, err error) {
		err = journal.Reread(func() error {
			if calls++; calls <= times {
				return fmt.Errorf("reading a Page: %w", journal.ErrSuperseded)
			}
			return nil
		})
		return calls, err
	}
	if calls, err := supersededTimes(7); calls != 8 || err != nil {
		t.Errorf("after %d calls: %v", calls, err)
	}
	if calls, err := supersededTimes(1000); calls != 8 || !refusal.Is(err, v1alpha1.ReasonBusy) {
		t.Errorf("after %d calls: %v", calls, err)
	}
}
