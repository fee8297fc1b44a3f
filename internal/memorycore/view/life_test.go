package view_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

func TestASelectSkipsRetractedMessagesAndWhatTheyCutOff(t *testing.T) {
	for _, c := range [][3]string{
		{"a b - - c -", "last: 2", "1 4"},
		{"a b - - c -", "range: {start: 1, count: 3}", "1"},
		{"- -", "all: true", ""},
		{"a ?q - b", "all: true", "0 3"},
		{"a ?q -", "last: 1", "0"},
		{"a ?q - !q", "last: 2", "1 3"},
		{"a - ?q", "last: 2", "0 2"},
		{"x - - x y", "last: 3, search: {query: x}", "0 3"},
	} {
		if source := script(c[0]); keys(capture(t, single(source, "select: {"+c[1]+"}", ""), source)) != c[2] {
			t.Errorf("%s of %s is %q, want %q", c[1], c[0], keys(capture(t, single(source, "select: {"+c[1]+"}", ""), source)), c[2])
		}
	}
}

func TestAWindowOverGapsIsThatOfTheMessagesThatAreLeft(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		runs := rapid.SampledFrom([]string{"a", "b b", "?q !q", "-", "- - -", strings.Repeat("- ", 600), strings.Repeat("c ", 600)})
		words := strings.Join(rapid.SliceOfN(runs, 0, 6).Draw(t, "runs"), " ")
		selection := rapid.SampledFrom([]string{"all: true", "last: 1", "last: 4", "last: 700", `last: 2, where: "self.content == 'b'"`}).Draw(t, "select")
		show := func(source *talk) string {
			c, err := tryCapture(outer, single(source, "select: {"+selection+"}", "budget: {tokens: 60}"), source)
			var said []string
			for _, entry := range c.Entries {
				said = append(said, entry.Content+entry.JSON)
			}
			return fmt.Sprint(said, " and ", c.Dropped, " dropped; ", err)
		}
		if got, want := show(script(words)), show(script(strings.ReplaceAll(words, "-", ""))); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestWhereSeesWhenAMessageWasSaidAndItsMetadata(t *testing.T) {
	said := func(year int, metadata v1alpha1.JSONText) v1alpha1.Message {
		return v1alpha1.Message{Role: "user", Content: "x", At: value.Timestamp(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)), Metadata: metadata}
	}
	source := talkOf(said(2020, `{"channel":"mail"}`), said(2024, ""), said(2025, `{"channel":"chat","n":null}`))
	for where, want := range map[string]string{
		`self.at > timestamp('2023-01-01T00:00:00Z')`:                           "1 2",
		`self.at.getFullYear() == 2020`:                                         "0",
		`timestamp('2025-01-02T00:00:00Z') - self.at < duration('48h')`:         "2",
		`self.metadata.channel == 'chat' && self.metadata.n == null`:            "2",
		`!has(self.metadata) || self.metadata.channel.startsWith('ma') == true`: "0 1",
	} {
		if got := keys(capture(t, whereOf(source, where), source)); got != want {
			t.Errorf("%s selects %q, want %q", where, got, want)
		}
	}
}

func TestOnlyAnOptionalMemberMayBeMissing(t *testing.T) {
	source := notes("x", "y")
	if got := keys(capture(t, single(source, "", "members: [{source: s, key: summary, optional: true}, {source: s, key: b, optional: true}]"), source)); got != "b" {
		t.Errorf("got %q", got)
	}
	for rest, want := range map[string]string{
		"members: [{source: s, key: summary, optional: true}, {source: s, key: summary}]": `has no entry "summary"`,
		"members: [{source: s, key: a, optional: true}], exclude: [{source: s, key: a}]":  "is also in spec.members",
		"exclude: [{source: s, key: a, optional: true}]":                                  "is for members",
	} {
		if _, err := tryCapture(t, single(source, "", rest), source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", rest, err, want)
		}
	}
	spec := parse(t, single(source, "", "members: [{source: s, key: a}]")).Spec
	if spec = view.Include(spec, []v1alpha1.Member{{Source: "s", Key: "a", Optional: true}}); len(spec.Members) != 1 || !spec.Members[0].Optional {
		t.Errorf("including it as optional left %v", spec.Members)
	}
	if left := view.Exclude(spec, []v1alpha1.Member{{Source: "s", Key: "a"}}).Members; len(left) > 0 {
		t.Errorf("excluding left %v", left)
	}
}
