package client

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	plainName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	asciiWord = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// NameFor returns an object name or label value that stands for any text, such as an email address.
// The Python package's name_for gives the same.
//
// A plain name stands for itself: at most 63 lower-case letters, digits and single hyphens between them. Any other text
// gets its first ASCII words, two hyphens and a digest. No plain name has two hyphens in a row, so nobody can choose
// a text that gives another's name.
func NameFor(text string) string {
	const digestBytes, longest = 16, validation.LabelValueMaxLength
	if len(text) <= longest && plainName.MatchString(text) {
		return text
	}
	readable := strings.ToLower(strings.Join(asciiWord.FindAllString(text, longest), "-"))
	readable = strings.TrimSuffix(readable[:min(len(readable), longest-2*digestBytes-2)], "-")
	if readable == "" {
		readable = "x"
	}
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s--%x", readable, digest[:digestBytes])
}
