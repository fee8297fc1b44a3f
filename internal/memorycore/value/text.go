package value

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// MaxNameBytes bounds keys, operations, origins and request ids.
const MaxNameBytes = 253

// isFragile reports whether r is a character that Kubernetes tools do not keep: JSON leaves it unescaped, and a YAML
// parser then rejects or rewrites it.
func isFragile(r rune) bool {
	return 0x7f <= r && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// fragileIn names the first fragile character of s, if it has one.
func fragileIn(s string) string {
	for _, r := range s {
		if isFragile(r) {
			return fmt.Sprintf("the character %U", r)
		}
	}
	return ""
}

// IsPortable reports whether s survives every Kubernetes tool as a plain string.
func IsPortable(s string) bool { return fragileIn(s) == "" }

// Armor escapes the fragile characters of valid JSON text, which leaves its meaning as it was.
func Armor(text string) string {
	if IsPortable(text) {
		return text
	}
	var armored strings.Builder
	for _, r := range text {
		if isFragile(r) {
			fmt.Fprintf(&armored, `\u%04x`, r)
		} else {
			armored.WriteRune(r)
		}
	}
	return armored.String()
}

// Unarmor makes canonical JSON canonical again after Armor, which escapes more than that form does.
func Unarmor(text []byte) ([]byte, error) {
	if !bytes.Contains(text, []byte(`\u`)) {
		return text, nil
	}
	return Canonical(text)
}

// CheckContent refuses text that is blank or not UTF-8.
func CheckContent(field, s string) error {
	if !utf8.ValidString(s) {
		return refusal.Invalid(field, "is not valid UTF-8; convert it, or encode binary data as base64")
	}
	if strings.TrimSpace(s) == "" {
		return refusal.Invalid(field, "must not be blank")
	}
	return nil
}

// CheckNote refuses free text, such as a reason, that could not be stored exactly as a plain string.
func CheckNote(field, s string, maxBytes int) error {
	switch {
	case len(s) > maxBytes:
		return refusal.TooLarge(field, "is %d bytes; the limit is %d", len(s), maxBytes)
	case !utf8.ValidString(s):
		return refusal.Invalid(field, "is not valid UTF-8")
	case !IsPortable(s):
		return refusal.Invalid(field, "holds %s, which Kubernetes tools would alter; remove it", fragileIn(s))
	}
	return nil
}

// CheckName refuses an identifier that is blank, long or holds a control character.
func CheckName(field, s string) error {
	if err := CheckNote(field, s, MaxNameBytes); err != nil {
		return err
	}
	if strings.ContainsFunc(s, unicode.IsControl) {
		return refusal.Invalid(field, "must not hold a control character")
	}
	return CheckContent(field, s)
}

// CheckOptionalName is CheckName for an identifier that may be left empty.
func CheckOptionalName(field, s string) error {
	if s == "" {
		return nil
	}
	return CheckName(field, s)
}
