// Package naming makes the names and labels of an entity's Pages and Records.
//
// They belong to the entity by label, not by owner reference: a restore changes the head's UID,
// and the garbage collector would then delete the restored data.
package naming

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var (
	pageName   = regexp.MustCompile(`^[0-9a-f]{16}-([0-9]{1,18})-(?:large-)?[0-9a-f]{32}$`)
	stagedName = regexp.MustCompile(`^[0-9a-f]{16}-staged-([0-9]{1,18})-[0-9a-f]{32}$`)
	recordName = regexp.MustCompile(`-([0-9a-f]{16})-[0-9]{6,}$`)
)

// Subject names the entity of a head that has a state.
func Subject(head v1alpha1.Head) v1alpha1.Subject {
	return v1alpha1.Subject{Kind: head.EntityKind(), Name: head.GetName(), ID: head.GetState().ID}
}

// Owner is the digest that ties Pages and Records to an entity. It covers the name as well as the id, so that a copy
// restored beside its original shares nothing with it.
func Owner(s v1alpha1.Subject) string {
	return value.Digest(string(s.Kind) + "/" + s.Name + "/" + s.ID)[:16]
}

// Labels are the labels of the entity's Pages and Records.
func Labels(s v1alpha1.Subject) map[string]string {
	return map[string]string{v1alpha1.LabelOwner: Owner(s), v1alpha1.LabelEntity: shortName(s)}
}

// RecordLabels are the labels of the Record of the commit that reached sequence.
func RecordLabels(s v1alpha1.Subject, sequence int64) map[string]string {
	labels := Labels(s)
	labels[v1alpha1.LabelSequence] = strconv.FormatInt(sequence, 10)
	return labels
}

// PageName names the Page that a fold makes of data. With the fold's number in it,
// a Page that has fallen out of use can never come back into use.
func PageName(s v1alpha1.Subject, fold int64, data string) string {
	return fmt.Sprintf("%s-%d-%s", Owner(s), fold, value.Digest(data))
}

// LargePageName is PageName for a Page that only a bucket can hold.
func LargePageName(s v1alpha1.Subject, fold int64, data string) string {
	return fmt.Sprintf("%s-%d-large-%s", Owner(s), fold, value.Digest(data))
}

// StagedPageName names the Page that holds a staged request.
func StagedPageName(s v1alpha1.Subject, number int64, data string) string {
	return fmt.Sprintf("%s-staged-%d-%s", Owner(s), number, value.Digest(data))
}

// IsLarge reports whether a Page may be too large for etcd, so that a reader knows before it asks for the Page.
func IsLarge(page string) bool {
	return strings.Contains(page, "-large-") || strings.Contains(page, "-staged-")
}

// FoldNumber is the number of the fold that made a Page, and 0 for any other name.
func FoldNumber(page string) int64 { return numberIn(pageName, page) }

// StagedNumber is the number of the staged request that a Page holds, and 0 for any other name.
func StagedNumber(page string) int64 { return numberIn(stagedName, page) }

func numberIn(form *regexp.Regexp, page string) int64 {
	match := form.FindStringSubmatch(page)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseInt(match[1], 10, 64) // 18 digits fit
	return number
}

// IsPageOf reports whether page has the form of a name in the entity's archive.
func IsPageOf(s v1alpha1.Subject, page string) bool {
	return FoldNumber(page) > 0 && strings.HasPrefix(page, Owner(s))
}

// IsStagedFor reports whether page has the form of a name of the entity's staged requests.
func IsStagedFor(s v1alpha1.Subject, page string) bool {
	return StagedNumber(page) > 0 && strings.HasPrefix(page, Owner(s))
}

// RecordName names the Record of the commit that reached sequence. Padding makes kubectl list them in order.
func RecordName(s v1alpha1.Subject, sequence int64) string {
	return fmt.Sprintf("%s-%s-%06d", shortName(s), Owner(s), sequence)
}

// RecordOwner returns the owner in the name of a commit's Record, or false for any other name.
func RecordOwner(record string) (string, bool) {
	match := recordName.FindStringSubmatch(record)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// ContractName is the name of a ContentContract.
func ContractName(key string, version int32) string {
	return fmt.Sprintf("%s-v%d", key, version)
}

// CheckID refuses anything but a UUID in its usual lower-case spelling, so that equal ids are equal strings.
func CheckID(field, id string) error {
	if parsed, err := uuid.Parse(id); err != nil || parsed.String() != id {
		return refusal.Invalid(field, "%.40q is not a lower-case UUID", id)
	}
	return nil
}

// shortName cuts the entity's name to the 63 characters of a label's value, which must end in a letter or digit.
func shortName(s v1alpha1.Subject) string {
	return strings.TrimRight(s.Name[:min(len(s.Name), 63)], "-.")
}

// CheckLabels refuses an object that lacks one of the labels by which its entity finds it.
func CheckLabels(labels, want map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if labels[name] != want[name] {
			return refusal.Invalid("metadata.labels", "%s must be %q", name, want[name])
		}
	}
	return nil
}
