package records_test

import (
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

func TestACustomRecordIsForgottenByItsCompany(t *testing.T) {
	custom := func(name, parent, context string) records.Node {
		return records.Node{Name: name, Parent: parent, ContextID: context, Custom: true}
	}
	commit := func(parent, context string, whose records.Belonging) records.Node {
		return records.Node{Name: "commit of " + parent + context + string(rune('0'+whose)), Parent: parent, ContextID: context, Belongs: whose}
	}
	got := records.Forgotten([]records.Node{
		custom("batch", "", ""), custom("batch-note", "batch", ""),
		custom("zoe-turn", "batch", ""), custom("zoe-call", "zoe-turn", ""), commit("zoe-turn", "", records.Theirs),
		custom("bob-turn", "batch", ""), custom("bob-call", "bob-turn", ""), commit("bob-turn", "", records.Others),
		custom("in-her-context", "", "run-1"), commit("", "run-1", records.Theirs),
		custom("in-a-shared-context", "", "run-2"), commit("", "run-2", records.Theirs), commit("", "run-2", records.Others),
		{Name: "labelled", Parent: "bob-turn", Custom: true, Belongs: records.Theirs},
		custom("alone", "", ""), custom("egg", "hen", ""), custom("hen", "egg", ""),
	})
	if want := "zoe-turn zoe-call in-her-context labelled"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
