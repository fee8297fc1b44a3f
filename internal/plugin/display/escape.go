// Package display is how Mnemo shows stored values to people, scripts and models:
// exact, and with nothing in them that a terminal would act on. The plugin and the MCP server share it.
package display

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// isUnsafe reports whether r moves the cursor, starts an escape sequence, reorders text or trips a YAML parser.
func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) ||
		r == 0xfeff || r == 0xfffe || r == 0xffff
}

// escape spells out every unsafe character, except those in keep. The spellings are also JSON's and YAML's.
func escape(s, keep string) string {
	var out strings.Builder
	out.Grow(len(s))
	for _, r := range s { // an invalid byte, which could be an 8-bit control, becomes U+FFFD
		switch {
		case !isUnsafe(r) || strings.ContainsRune(keep, r):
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

// Error is an error's message as Text, after its stable reason if it has one.
func Error(err error) string {
	var reason string
	if refused, ok := errors.AsType[*client.RefusedError](err); ok {
		reason = string(refused.Reason) + ": "
	} else if refused, ok := errors.AsType[*refusal.Error](err); ok {
		reason = string(refused.Reason) + ": "
	} else if errors.Is(err, client.ErrUncertain) {
		reason = "Uncertain: "
	}
	return reason + Text(err.Error())
}
