package e2e_test

import (
	"fmt"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
)

func TestOnlyADryRunThatAsksIsToldTheEntityLimit(t *testing.T) {
	w := newWorld(t)
	annotations := func(value string) string { return fmt.Sprintf(`{%q:%q}`, budget.LimitAnnotation, value) }
	asking := annotations("")
	for _, kind := range []string{"Memories", "Transcript"} {
		for i, c := range []struct{ spec, dryRun, submitted, want string }{
			{"storage: Cluster", "server", asking, annotations("268435456")},
			{"storage: Bucket", "server", asking, annotations("68719476736")},
			{"", "server", annotations("7"), annotations("7")},
			{"", "server", `{"other":""}`, `{"other":""}`},
			{"", "none", asking, asking},
		} {
			check := func(stdin string, args ...string) {
				t.Helper()
				got, _, err := w.Try(stdin, append(args, "--dry-run="+c.dryRun, "-o=jsonpath={.metadata.annotations}")...)
				if err != nil || got != c.want {
					t.Errorf("%s of a %s with %s, dry run %s: got %s, %v; want %s", args[0], kind, c.submitted, c.dryRun, got, err, c.want)
				}
			}
			check(manifestOf(kind, fmt.Sprintf("created-%d, annotations: %s", i, c.submitted), c.spec), "create", "-f", "-")

			name := fmt.Sprint("patched-", i)
			if _, _, err := w.Try(manifestOf(kind, name, c.spec), "create", "-f", "-"); err != nil {
				t.Fatal(err)
			}
			check("", "patch", kind, name, "--type=merge", "-p", `{"metadata":{"annotations":`+c.submitted+`}}`)
		}
	}
}
