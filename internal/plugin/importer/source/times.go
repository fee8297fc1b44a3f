package source

import (
	"strconv"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
)

// time is zero if the member is not set.
func (o object) time(name string) (time.Time, error) {
	member := o.members[name]
	if !member.isSet() {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(member.text(), " ", "T", 1)) // RFC 3339 allows either
	if err != nil {
		return t, member.errorf("%q must be a time such as 2026-01-31T09:00:00Z", name)
	}
	return t, nil
}

// givenAt is the member "at" of Mnemo's own output, unless that only repeats the first of some other times that is set.
// Such an at was never given by a writer.
func (o object) givenAt(defaults ...string) (time.Time, error) {
	for _, name := range defaults {
		if !o.members[name].isSet() {
			continue
		}
		if o.members[name].text() == o.members["at"].text() {
			return time.Time{}, nil
		}
		break
	}
	return o.time("at")
}

// timeMembers are the names under which tools note when something was said or learned.
var timeMembers = []string{"at", "timestamp", "created_at", "createdAt", "create_time", "time", "created", "date"}

// originalTime is the time that another tool gave an entry, or zero if it gave none.
// One that could mean several, such as 01/02/2024, is not taken, and the report says so.
func (f *File) originalTime(o object) time.Time {
	name := o.firstSet(timeMembers...)
	if name == "" {
		return time.Time{}
	}
	return f.parseTime(name, jsontree.TextOrJSON(o.members[name].raw))
}

func (f *File) parseTime(name, text string) time.Time {
	// Since 1973, seconds have at least nine digits, and milliseconds more than eleven.
	const earliest, latest = 1e8, 1e11
	if count, err := strconv.ParseFloat(text, 64); err == nil {
		for _, perSecond := range []float64{1, 1e3, 1e6} {
			if seconds := count / perSecond; earliest <= seconds && seconds < latest {
				return time.Unix(int64(seconds), 0)
			}
		}
	}
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err := time.Parse(layout, text); err == nil && 1 < t.Year() && t.Year() < 9999 {
			return t
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && 1 < t.Year() {
			f.warn("%q has times without a zone, which are read as UTC.", name)
			return t
		}
	}
	if text != "" {
		f.warn("%q has values that are not times such as 2026-01-31T09:00:00Z; those entries get the import's time.",
			name)
	}
	return time.Time{}
}
