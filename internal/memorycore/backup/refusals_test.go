package backup_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

type refusalCase struct{ name, text, want string }

func refusals(t testing.TB) []refusalCase {
	editor := func(text string) func(pattern, replacement string) string {
		return func(pattern, replacement string) string {
			at := regexp.MustCompile(pattern).FindStringIndex(text)
			if at == nil {
				t.Fatalf("no %s in:\n%s", pattern, text)
			}
			return text[:at[0]] + strings.ReplaceAll(replacement, "$0", text[at[0]:at[1]]) + text[at[1]:]
		}
	}
	m, tr := editor(sample(t, v1alpha1.KindMemories)), editor(sample(t, v1alpha1.KindTranscript))
	m3, tr3 := editor(latestSample(t, v1alpha1.KindMemories)), editor(latestSample(t, v1alpha1.KindTranscript))
	return []refusalCase{
		{"empty", " \n", "is empty"},
		{"a list", `[{"content":"x"}]`, "not a Mnemo export"},
		{"YAML", "version: 2\n", "not a Mnemo export"},
		{"unversioned", `{"memoriesId":"x","items":[{"content":"x"}]}`, "version: is missing"},
		{"older", `{"memoriesId":"x","items":[],"version":1}`, `version: is "1"`},
		{"newer", m(`"version":2`, `"version":4`), `version: is "4"`},
		{"two documents", m(`\}\}\n$`, "$0{}"), "more follows"},
		{"unknown member", m(`"sequence"`, `"extra":1,$0`), `no member "extra"`},
		{"repeated member", m(`"sequence"`, `"sequence":9,$0`), "duplicate"},
		{"unknown kind", m(`Memories`, "View"), "kind: must be"},
		{"no contract", m(`"contract":\{.*?\},`, ""), "contract: is missing"},
		{"no receipts", m(`(?s)"receipts":\[.*\n\],`, ""), "receipts: is missing"},
		{"the other kind's list", m(`"counts"`, `"messages":[],$0`), "messages: has no place"},
		{"bad id", m(entityID, "alice"), "not a lower-case UUID"},
		{"sequence overflow", m(`"sequence":4`, `"sequence":9007199254740992`), "sequence: must be from"},
		{"sequence as text", m(`"sequence":4`, `"sequence":"4"`), "sequence: must be a whole number"},
		{"null sequence", m(`"sequence":4`, `"sequence":null`), "sequence: must not be null"},
		{"sequence too low", m(`"createdSequence":1`, `"updatedAt":"2027-01-15T08:00:00Z",$0`), "takes at least 5"},

		{"duplicate id", m(`\{"id":"[^"]*0001".*\n`, "$0$0"), "items[1].id: 0193a000-0000-7000-8000-000000000001 is a duplicate"},
		{"unsorted items", m(`000000000001"`, `000000000009"`), "sorted by id"},
		{"changed key", m(`"style"`, `"tone"`), `the id of key "tone"`},
		{"dropped key", m(`"key":"style",`, ""), "items[2].key: is missing"},
		{"shared creation", m(`"createdSequence":2`, `"createdSequence":1`), "also that of item"},
		{"future creation", m(`"createdSequence":2`, `"createdSequence":5`), "items[1].createdSequence"},
		{"blank content", m(`Likes tea\.`, " "), "items[0].content: must not be blank"},
		{"invalid UTF-8", m(`tea`, "t\xe9"), "invalid UTF-8"},
		{"misspelt field", m(`"metadata"`, `"Metadata"`), `items[0]: has the unknown member "Metadata"`},
		{"unreadable time", m(`"createdAt":"[^"]*"`, `"createdAt":"yesterday"`), "items[0].createdAt: must be a time"},
		{"time out of range", m(`"createdAt":"[^"]*"`, `"createdAt":"9999-12-31T23:59:59-23:00"`), "items[0].createdAt"},

		{"duplicate operation", m(`\{"operation".*\n`, "$0$0"), "receipts[1].operation: is a duplicate"},
		{"bad digest", m(`"digest":"`, "$0x"), "digest: must be"},
		{"receipt from the future", m(`"startSequence":4,"sequence":4`, `"startSequence":5,"sequence":5`), "impossible"},
		{"receipt backwards", m(`"startSequence":4,"sequence":4`, `"startSequence":4,"sequence":3`), "impossible"},
		{"range without changes", m(`"startSequence":4,`, `"startSequence":3,`), "has 0 entries, but the sequence rose by 1"},
		{"receipt inside another", m(`"startSequence":4,"sequence":4`, `"startSequence":1,"sequence":1`), "overlaps"},
		{"changes out of order", m(`"commandIndex":1`, `"commandIndex":0`), "changes[1].commandIndex"},
		{"another item's creation", m(`"memoryId":"[^"]*0002"`, `"memoryId":"`+entityID+`"`), "the item created at sequence 2"},

		{"message out of order", tr(`"index":1`, `"index":2`), "messages[1].index"},
		{"unknown role", tr(`"user"`, `"robot"`), "messages[0].role"},
		{"segment past the end", tr(`\n2\n`, "4"), "segments[0]"},
		{"more steps than messages", tr(`"sequence":4`, `"sequence":6`), "takes at most 5"},
		{"receipt past the end", tr(`"start":3,"count":1`, `"start":3,"count":2`), "not among"},
		{"receipts share messages", tr(`"start":3,"count":1`, `"start":1,"count":3`), "overlaps"},
		{"receipt without a range", tr(`,"start":3,"count":1`, ""), "has start and count"},
		{"too many declared", tr(`"counts"`, `"declaredMessages":{"count":5,"digest":"`+strings.Repeat("0", 32)+`"},$0`), "declaredMessages.count"},

		{"an expiry in the first version", m3(`"version":3`, `"version":2`), "needs version 3"},
		{"a redaction in the first version", tr(`"content":"two"`, `$0,"redacted":true`), "messages[1]: has a member that needs version 3"},
		{"an expiry before 1970", m3(`"expiresAt":"\d+`, `"expiresAt":"1900`), "expiresAt: must be"},
		{"unreadable at", tr3(`"at":"[^"]*"`, `"at":"noon"`), "must be a time"},
		{"no next index", tr3(`,"nextIndex":6`, ""), "nextIndex: is missing"},
		{"message past the next index", tr3(`"nextIndex":6`, `"nextIndex":5`), "messages[4].index"},
		{"repeated index", tr3(`"index":4`, `"index":2`), "messages[3].index"},
	}
}

func TestImpossibleMaterialIsRefusedWithTheCause(t *testing.T) {
	for _, c := range refusals(t) {
		if _, err := restore(c.text, builtIn); !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a refusal with %q", c.name, err, c.want)
		}
	}
}

func TestAnEntryLargerThanAnyWriteIsRefused(t *testing.T) {
	text := strings.Replace(sample(t, v1alpha1.KindMemories), "tea", strings.Repeat("a", journal.MaxEntryBytes), 1)
	if _, err := restore(text, builtIn); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Error(err)
	}
}

func TestValuesMustPassExactlyTheExportsContract(t *testing.T) {
	compile := func(rule string) (memories.Contracts, string) {
		c, err := contract.Compile(v1alpha1.ContentContractSpec{Key: "notes", Version: 1, Rules: []v1alpha1.ContractRule{{Rule: rule}}})
		if err != nil {
			t.Fatal(err)
		}
		text := strings.Replace(sample(t, v1alpha1.KindMemories), `"memory.content"`, `"notes","digest":"`+c.Pin().Digest+`"`, 1)
		return memories.Contracts{contract.Reference(c.Pin()): c}, text
	}
	loose, underLoose := compile("size(self.content) < 100")
	strict, underStrict := compile("size(self.content) < 12")
	if _, err := restore(underLoose, loose); err != nil {
		t.Errorf("the same contract: %v", err)
	}
	if _, err := restore(underLoose, builtIn); !refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
		t.Errorf("no contract: %v", err)
	}
	if _, err := restore(underStrict, loose); !refusal.Is(err, v1alpha1.ReasonContractViolation) || !strings.Contains(err.Error(), "other checks") {
		t.Errorf("a namesake: %v", err)
	}
	if _, err := restore(underStrict, strict); !refusal.Is(err, v1alpha1.ReasonContractViolation) || !strings.HasPrefix(err.Error(), "items[1]") {
		t.Errorf("a value that breaks it: %v", err)
	}
}
