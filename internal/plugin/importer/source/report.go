package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Report says what of a file is not among its entries.
type Report struct {
	// LeftOut counts, by their kinds, the things that are no part of a conversation or a memory.
	LeftOut map[string]int `json:"leftOut,omitempty"`
	// Invalid has the fault of each entry that SkipInvalid passed over.
	Invalid []string `json:"invalid,omitempty"`
	// Warnings are about what was read in a way that the user may not expect.
	Warnings []string `json:"warnings,omitempty"`
}

// maxKinds bounds a report whose kinds are named by the file.
const maxKinds = 32

func (r *Report) leaveOut(kind string, count int) {
	if count == 0 {
		return
	}
	if r.LeftOut == nil {
		r.LeftOut = map[string]int{}
	}
	if r.LeftOut[kind] == 0 && len(r.LeftOut) >= maxKinds {
		kind = "others"
	}
	r.LeftOut[kind] += count
}

// DescribeLeftOut lists LeftOut for a person.
func (r *Report) DescribeLeftOut() string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(r.LeftOut)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, r.LeftOut[kind]))
	}
	return strings.Join(kinds, ", ")
}

func (r *Report) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); len(r.Warnings) < maxKinds && !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

var (
	errSkippable      = errors.New("--skip-invalid skips and lists such entries")
	errUnknownFormat  = errors.New("unknown format")
	errIsConversation = errors.New("this is a conversation; import it into transcript/NAME")
)

// Skip takes the outcome of one entry. It returns a fault, unless bad entries are to be skipped.
// It is safe for concurrent use.
func (f *File) Skip(err error) error {
	switch {
	case err == nil, f.lenient, errors.Is(err, errTooLarge), errors.Is(err, errSkippable):
		return err
	case !f.options.SkipInvalid && (errors.Is(err, errUnknownFormat) || errors.Is(err, errIsConversation)):
		return err // the other entries are likely the same
	case !f.options.SkipInvalid:
		return fmt.Errorf("%w; %w", err, errSkippable)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Invalid = append(f.Invalid, err.Error())
	return nil
}

// SkipsInvalid reports whether Skip goes on after a fault.
func (f *File) SkipsInvalid() bool { return f.options.SkipInvalid }

// each calls read for every entry, and passes its outcome to Skip.
func (f *File) each(entries []node, read func(object) error) error {
	for _, entry := range entries {
		if err := f.Skip(entry.checked(read)); err != nil {
			return err
		}
	}
	return nil
}

// envelopeBytes is room for what a request holds beside its entries.
const envelopeBytes = 512

// WireBytes is the size of an entry in a request. It refuses one that no request could hold.
func (f *File) WireBytes(offset int, entry any) (int, error) {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return 0, f.Errorf(offset, "%w", err)
	}
	size := len(encoded) + len(",")
	limit, advice := journal.MaxRequestBytes-envelopeBytes, "or import into an entity whose spec.storage is Bucket"
	if f.InBucket() {
		limit, advice = journal.MaxValueBytes, "or store a reference to the text"
	}
	if size > limit && !f.lenient {
		return 0, f.Errorf(offset, "the entry is %d bytes as a request, and the limit is %d; shorten it, %s",
			size, limit, advice)
	}
	return size, nil
}

// InBucket reports whether the file was read for a bucket.
func (f *File) InBucket() bool { return f.options.InBucket }
