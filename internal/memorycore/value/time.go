package value

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Timestamp is t as Mnemo stores it: in UTC, to the second. It is nil for the zero time.
func Timestamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t.UTC().Truncate(time.Second)}
}

// TimeOf is the inverse of Timestamp.
func TimeOf(stamp *metav1.Time) time.Time { return cmp.Or(stamp, &metav1.Time{}).UTC() }

// CheckAt returns the stored form of a writer's at, which may be nil. It refuses a time that RFC 3339 cannot spell,
// and the zero time, which is what a program sends by mistake.
func CheckAt(at *metav1.Time) (*metav1.Time, error) {
	if at == nil {
		return nil, nil
	}
	if t := at.UTC().Truncate(time.Second); !t.After(time.Time{}) || t.Year() > 9999 {
		return nil, refusal.Invalid("at", "must be a time such as 2026-01-31T09:00:00Z, or be left out")
	}
	return Timestamp(at.Time), nil
}
