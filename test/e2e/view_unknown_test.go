package e2e_test

import "testing"

func TestAnUnknownFieldInAViewsSpecIsRefusedByName(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: A}]"), viewOf("stored", `sources: [{`+factsSource+`}]`))
	selecting := func(rule string) string { return `sources: [{` + factsSource + `, select: {` + rule + `}}]` }
	plain := selecting("all: true")
	// Without kubectl's validation this is what any HTTP client sends.
	create := func(spec, dryRun string) error {
		_, _, err := w.Try(viewOf("typo", spec), "create", "--validate=false", "--dry-run="+dryRun, "-f", "-")
		return err
	}

	for field, spec := range map[string]string{
		"spec.sources[0].select.wher":         selecting(`all: true, wher: "false"`),
		"spec.sources[0].select.range.from":   selecting(`range: {from: 1, count: 1}`),
		"spec.sources[0].select.search.Limit": selecting(`search: {query: A, Limit: 1}`),
		"spec.sources[0].key":                 `sources: [{` + factsSource + `, key: [a]}]`,
		"spec.sources[0].memories.uid":        `sources: [{name: facts, memories: {name: alice, uid: x}}]`,
		"spec.exclude[0].keys":                plain + `, exclude: [{source: facts, key: b, keys: [a]}]`,
		"spec.budget.bytes":                   plain + `, budget: {tokens: 100, bytes: 1}`,
		"spec.excludes":                       plain + `, excludes: [{source: facts, key: a}]`,
	} {
		w.wantRefusal(create("mode: Inline, "+spec, "server"), field+": is not a known field")
	}
	for _, mode := range []string{"Live", "Once"} {
		w.wantRefusal(create("mode: "+mode+", "+selecting(`all: true, wher: "false"`), "none"), "select.wher")
	}
	_, _, err := w.Try("", "patch", "view", "stored", "--type=merge", `-p={"spec":{"budgets":{"tokens":1}}}`)
	w.wantRefusal(err, "spec.budgets")
}
