package budget

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// The stored Views of a namespace may replace a quarter of the limit in a window, evenly, so that they slow
// down and do not stop. After a rest they may run ahead of that pace by a twentieth of the window.
const (
	viewsPart = 4
	leadPart  = 20
)

// CheckViewPace refuses to write a View of a namespace before the time that PayForView gave for it.
func CheckViewPace(paidUntil, now time.Time) error {
	if paidUntil.After(now) {
		return refusal.New(v1alpha1.ReasonBusy, "",
			"the Views of this namespace are written as fast as their share of --etcd-window-bytes allows; have fewer or smaller ones")
	}
	return nil
}

// PayForView returns when a namespace may write its next View, after one that replaces this many bytes now.
func (l Limits) PayForView(paidUntil, now time.Time, replaced int64) time.Time {
	if rested := now.Add(-l.Window / leadPart); paidUntil.Before(rested) {
		paidUntil = rested
	}
	return paidUntil.Add(time.Duration(float64(l.Window) * viewsPart * float64(replaced) / float64(l.Replaced)))
}
