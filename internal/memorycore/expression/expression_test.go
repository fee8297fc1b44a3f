package expression_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func selfOf(t *testing.T, content, metadata string) map[string]any {
	t.Helper()
	self, err := expression.Self(value.Value{Content: content, Metadata: []byte(metadata)})
	if err != nil {
		t.Fatal(err)
	}
	return self
}

func evaluate(source string, self map[string]any, budget *expression.Budget) (bool, error) {
	predicate, err := expression.Compile(source, budget)
	if err != nil {
		return false, err
	}
	return predicate.Holds(self, budget)
}

func TestPayingChangesNoResult(t *testing.T) {
	plain, err := cel.NewEnv(cel.Variable("self", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings())
	if err != nil {
		t.Fatal(err)
	}
	self := selfOf(t, "Tea at four", `{"n":3,"x":2.5,"tags":["a","b"],"m":{"a":{"b":1}},"at":"2026-01-02T03:04:05Z","no":null}`)
	for _, source := range []string{
		`self.metadata.n > 2.5 && -self.metadata.x < 0 && self.metadata.n % 2 == 1`, `self.metadata.n / 0 == 1`,
		`self.metadata.gone == 1`, `self.metadata.gone == 1 || true`, `!has(self.metadata.gone)`, `self.metadata.no == null`,
		`self.metadata.tags + ['c'] == ['a', 'b', 'c']`, `self.metadata.tags != ['a', 'b']`, `self.content + 1 == ''`,
		`'a' in self.metadata.tags && 'a' in self.metadata.m && self.metadata.n in [3.0, 4]`, `1 in self.content`,
		`self.metadata.m[self.metadata.tags[0]]['b'] == 1`, `self.metadata.tags[self.metadata.n - 2] == 'b'`,
		`self.metadata.?gone.orValue('x') == 'x'`, `self.metadata.m[?self.metadata.tags[1]].hasValue()`,
		`self.metadata.?n.optMap(n, n + 1).or(optional.none()) == optional.of(4)`, `[?self.metadata.?gone, 1] == [1]`,
		`{?'k': self.metadata.?n, self.content: 1}.size() == 2`, `self.metadata.tags.first().value() == 'a'`,
		`self.metadata.tags.map(t, t + t).filter(t, t != 'aa') == ['bb']`, `self.metadata.tags.map(t, t > 'a', 1) == [1]`,
		`self.metadata.exists_one(k, k.startsWith('t'))`, `[0, 1].exists(i, 1 / i == 1)`, `[0, 1].all(i, 1 / i == 1)`,
		`[[1], [2, self.metadata.n]].map(l, l.map(i, [i, {i: l}])).map(l, l[0][0]) == [1, 2]`, `self.metadata.n.all(i, true)`,
		`(self.metadata.n > 1 ? self.metadata.m : {}).a.b == 1`, `type(self.metadata.n) == int`, `int(self.content) == 1`,
		`self.content.matches('^T.a') && matches(self.content, self.metadata.tags[0])`, `self.metadata.n.matches('3')`,
		`self.content.matches(self.content + '(')`, `self.content.matches('(')`, `int('x') == 1`, `self.metadata.n.size() == 1`,
		`self.content.replace('a', 'o', 1).split(' ', 2).join('-').upperAscii().reverse() == 'RUOF TA-OET'`,
		`'%s %d %.1f'.format([self.metadata.tags, self.metadata.n, self.metadata.x]) == '[a, b] 3 2.5'`,
		`strings.quote(self.content).substring(1, 4).charAt(2) == 'a' && self.content.lastIndexOf('a') == 4`,
		`timestamp(self.metadata.at).getHours('+01:00') == 4 && timestamp(self.metadata.at) + duration('1h') > timestamp(0)`,
		`size(bytes(self.content) + b'x') == 12`, `google.protobuf.ListValue{values: self.metadata.tags} == ['a', 'b']`,
		`self.content.split(' ').all(w, w > 3)`,
	} {
		want := "error"
		if checked, issues := plain.Compile(source); issues.Err() == nil {
			if program, err := plain.Program(checked); err == nil {
				if result, _, err := program.Eval(map[string]any{"self": self}); err == nil {
					want = fmt.Sprint(result)
				}
			}
		}
		holds, err := evaluate(source, self, expression.NewBudget(expression.Second, nil))
		got := fmt.Sprint(holds)
		if err != nil {
			got = "error"
		}
		if got != want || err != nil && strings.Contains(err.Error(), "internal") {
			t.Errorf("%s gave %s (%v), and plain CEL %s", source, got, err, want)
		}
	}
}

// tenth is the budget of the tests below, which spend all of it many times.
const tenth = expression.Second / 10

// loop evaluates body for each of a million pairs.
func loop(body string) string {
	return `self.metadata.list.all(i, self.metadata.list.all(j, ` + body + `))`
}

// doubled applies step thirty times to its own result, x, and then evaluates body on the last one.
func doubled(start, step, body string) string {
	return `[` + start + `]` + strings.Repeat(`.map(x, `+step+`)`, 30) + `.all(x, ` + body + `)`
}

func TestCostlyWorkIsStoppedWithinItsBudget(t *testing.T) {
	var keys []string
	for i := range 5000 {
		keys = append(keys, fmt.Sprintf(`"k%d":1`, i))
	}
	self := selfOf(t, strings.Repeat("a", 200_000), `{"list":[`+strings.Repeat("1,", 999)+`1],"map":{`+strings.Join(keys, ",")+`}}`)
	for name, source := range map[string]string{
		"rounds":            loop(`self.metadata.list.all(k, true)`),
		"errors":            loop(`self.metadata.list.all(k, self.metadata.gone)`),
		"concatenation":     doubled(`self.content`, `x + x`, `x != ''`),
		"bytes":             doubled(`bytes(self.content)`, `x + x`, `size(x) > 0`),
		"list sums":         doubled(`[1]`, `x + x`, `2 in x`),
		"shared elements":   doubled(`1`, `[x, x]`, `x == x`),
		"shared keys":       doubled(`1`, `{'a': x, 'b': x}`, `'%s'.format([x]) != ''`),
		"quotes":            doubled(`self.content`, `strings.quote(x + x)`, `x != ''`),
		"copies":            `self.metadata.list.map(i, self.content.upperAscii()).size() > 0`,
		"lists":             `self.metadata.list.map(i, self.metadata.list.map(j, [j, j])).size() > 0`,
		"a printed element": `[?dyn(self.metadata.list.map(i, self.content))].size() > 0`,
		"messages":          `google.protobuf.ListValue{values: self.metadata.list.map(i, self.metadata.list)}.size() > 0`,
		"equality":          loop(`self.metadata == self.metadata`),
		"membership":        loop(`!(2 in self.metadata.list)`),
		"keys of a map":     loop(`self.metadata.map.exists(k, true)`),
		"a long key":        loop(`self.metadata.map[self.content] == 1 || true`),
		"size":              loop(`size(self.content) > 0`),
		"indexOf":           `self.content.indexOf(self.content.substring(100000) + 'b') < 0`,
		"time zones":        loop(`timestamp(i).getHours('Europe/Paris') >= 0`),
		"precision":         loop(`'%.100e'.format([1e-300]) != ''`),
		"a long match":      `self.content.matches('` + strings.Repeat("[a-z]{1000}", 12) + `b')`,
		"a computed one":    `self.content.matches(self.content.substring(199000).replace('a', '[a-z]{1000}'))`,
		"many compilations": loop(`!''.matches(string(i) + '\\pL{100}')`),
		"case folding":      `''.matches('(?i)` + strings.Repeat("[B-\U0001E942]", 400) + `')`,
		"copying macros":    `self.?content` + strings.Repeat(`.optMap(x, x)`, 40) + `.hasValue()`,
		"type variables":    strings.Repeat(`size(`+strings.Repeat(`[]+`, 60)+`[])>0||`, 21) + `true`,
		"growing types":     doubled(`1`, `{x: x}`, `x == x`),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		budget, began := expression.NewBudget(tenth, nil), time.Now()
		_, err := evaluate(source, self, budget)
		runtime.ReadMemStats(&after)
		allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
		t.Logf("%s: %d units, %s, %d MiB", name, tenth-budget.Left(), time.Since(began), allocated)
		if err == nil || !strings.Contains(err.Error(), "too expensive") || allocated > 200 {
			t.Errorf("%s gave %.200v after allocating %d MiB", name, err, allocated)
		}
	}
}

func TestAListCannotBeMadeToHoldItself(t *testing.T) {
	const source = `optional.of([]).optMap(l, size(l + [l]) == 1 && l == []).value()`
	if holds, err := evaluate(source, nil, expression.NewBudget(tenth, nil)); !holds {
		t.Errorf("adding to a list changed it: %v", err)
	}
}

func TestAnEvaluationStopsWhenItsRequestEnds(t *testing.T) {
	self := selfOf(t, strings.Repeat("a", 200_000), `{"list":[`+strings.Repeat("1,", 999)+`1]}`)
	for _, source := range []string{loop(`true`), `self.content.matches('[a-z]{1000}b')`} {
		done := make(chan struct{})
		budget := expression.NewBudget(expression.Second, done)
		predicate, err := expression.Compile(source, budget)
		if err != nil {
			t.Fatal(err)
		}
		close(done)
		if _, err := predicate.Holds(self, budget); !errors.Is(err, expression.ErrAbandoned) || budget.Left() < 9*tenth {
			t.Errorf("%s gave %v with %d units left", source, err, budget.Left())
		}
	}
}
