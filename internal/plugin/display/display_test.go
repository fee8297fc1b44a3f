package display

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

const hostile = "\x1b[2J\a\r\x7f\u009b\u0085\u202e\u2066\u200f\u061c\u2028\ufeff"

func TestNothingThatATerminalActsOnIsLeft(t *testing.T) {
	const want = `\u001b[2J\u0007\r\u007f\u009b\u0085\u202e\u2066\u200f\u061c\u2028\ufeff`
	if got := Text(hostile + "\n\t茶👩\u200d🍳\x9b"); got != want+"\n\t茶👩\u200d🍳\ufffd" {
		t.Errorf("Text gave %q", got)
	}
	if got := Line("a\n\tb"); got != `a\n\tb` {
		t.Errorf("Line gave %q", got)
	}
}

func TestYAMLKeepsNumbersNullsAndWords(t *testing.T) {
	got, err := YAML(json.RawMessage(`{"n":"no","big":12345678901234567890123,"p":1.10,"z":-0,"e":1e3,"gone":null,"zip":"010","t":"1:30","l":[{},[],true,"a b"]}`))
	want := `"n": "no"
big: 12345678901234567890123
p: 1.10
z: -0
e: !!float 1e3
gone: null
zip: "010"
t: "1:30"
l:
- {}
- []
- true
- a b
`
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnyStringSurvivesJSONAndYAML(t *testing.T) {
	pieces := append(strings.Split(hostile+" \n\t\\\"'#:-,ay~=茶🍵", ""), "<<", "on", "null", "1", strings.Repeat("long ", 300))
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(text, text, 1, 3).Draw(t, "value")
		asJSON, _ := JSON(want, "  ")
		asYAML, _ := YAML(want)
		var fromJSON, fromYAML map[string]string
		if err := json.Unmarshal([]byte(asJSON), &fromJSON); err != nil || !reflect.DeepEqual(fromJSON, want) {
			t.Errorf("JSON %s gave %q, %v", asJSON, fromJSON, err)
		}
		if err := yaml.Unmarshal([]byte(asYAML), &fromYAML); err != nil || !reflect.DeepEqual(fromYAML, want) {
			t.Errorf("YAML %s gave %q, %v", asYAML, fromYAML, err)
		}
		if strings.ContainsAny(asJSON+asYAML, strings.Replace(hostile, "[2J", "", 1)) {
			t.Errorf("a control is left in %q", asJSON+asYAML)
		}
	})
}
