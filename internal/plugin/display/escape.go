// Package display is how Mnemo shows stored values to people, scripts and models:
// exact, and with nothing in them that a terminal would act on.
package display

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// acts reports whether r moves the cursor, starts an escape sequence, reorders text or trips a YAML parser.
func acts(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// escape spells out every character that acts, except those in keep. The spellings are also JSON's and YAML's.
func escape(s, keep string) string {
	var out strings.Builder
	out.Grow(len(s))
	for _, r := range s { // an invalid byte, which could be an 8-bit control, becomes U+FFFD
		switch {
		case !acts(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// Text makes s safe for a terminal and keeps its lines and tabs. JSON text keeps its meaning.
func Text(s string) string { return escape(s, "\n\t") }

// Line makes s one line that is safe for a terminal.
func Line(s string) string { return escape(s, "") }

// Excerpt is the start of Line, for a table.
func Excerpt(s string, runes int) string {
	for i := range s {
		if runes--; runes < 0 {
			return Line(s[:i]) + "…"
		}
	}
	return Line(s)
}

// Indent is Text with a prefix on every line, so that stored text cannot pass for the output around it.
func Indent(prefix, s string) string {
	return prefix + strings.ReplaceAll(Text(s), "\n", "\n"+prefix)
}
