package expression_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
)

func joined(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most), func(s []string) string { return strings.Join(s, "") })
}

func TestAPatternMatchesWhatTheStandardLibraryMatches(t *testing.T) {
	patterns := joined(7, "a", "b", "ab", "é", "k", `\n`, ".", "[^a]", `\w`, `\pL`, `[^\s\S]`, `\x{FFFD}`,
		"^", "$", `\b`, `\B`, `\z`, "*", "+", "?", "{2}", "{0,2}", "|", "(a|)", "(b*)", "(?i)", "(?m)", "(?s)")
	texts := joined(6, "a", "b", "A", "é", "É", "\u212a", "\n", " ", "\ufffd")
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			source, text := patterns.Draw(t, "pattern"), texts.Draw(t, "text")
			standard, invalid := regexp.Compile(source)
			budget, got := expression.NewBudget(expression.Second, nil), false
			err := budget.Run(func() error {
				pattern, err := expression.CompilePattern(source, budget)
				got = err == nil && pattern.Matches(text, budget)
				return err
			})
			if (err == nil) != (invalid == nil) || err == nil && got != standard.MatchString(text) {
				t.Fatalf("%q on %q gave %t, %v", source, text, got, err)
			}
		}
	})
}
