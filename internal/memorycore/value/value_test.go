package value_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func mustNew(t *testing.T, content, metadata string) value.Value {
	t.Helper()
	v, err := value.New(content, []byte(metadata))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValuesDifferByEverythingButKeyOrderAndSpelling(t *testing.T) {
	distinct := []string{``, `null`, `{}`, `[]`, `0`, `-0`, `0.0`, `"0"`, `{"a":null}`, `9007199254740992`, `9007199254740993`, `[1,2]`, `[2,1]`}
	for i, a := range distinct {
		for j, b := range distinct {
			if got := mustNew(t, "x", a).Equal(mustNew(t, "x", b)); got != (i == j) {
				t.Errorf("%s equals %s: %t", a, b, got)
			}
		}
	}
	if !mustNew(t, "x", `{"a":{"c":1,"b":"<"},"z":2}`).Equal(mustNew(t, "x", ` { "z":2, "a":{"b":"\u003c","c":1}}`)) {
		t.Error("key order, spaces or escapes count")
	}
	if mustNew(t, "x", ``).Equal(mustNew(t, "x ", ``)) {
		t.Error("content is trimmed")
	}
}

func TestAValueIsPlainOnlyIfNoToolWouldAlterIt(t *testing.T) {
	for metadata, plain := range map[string]bool{
		``: true, `{}`: true, `{"a":[1,-2.5,true,"é\n"]}`: true, `9007199254740992`: true,
		`null`: false, `[{"a":null}]`: false, `-0`: false, `1.0`: false, `1e3`: false, `9007199254740993`: false, `"\u0085"`: false, `{"<<":1}`: false,
	} {
		if encoded := mustNew(t, "x", metadata).Encode(); (encoded.JSON == "") != plain {
			t.Errorf("%s is stored as %+v", metadata, encoded)
		}
	}
}

func TestWhatCannotBeStoredExactlyIsRefused(t *testing.T) {
	for want, v := range map[string]v1alpha1.Value{
		"content: must not be blank":      {Content: " \t\u00a0\n"},
		"content: is not valid UTF-8":     {Content: "caf\xe9"},
		"duplicate object member":         {Content: "x", Metadata: []byte(`{"a":1,"a":2}`)},
		"metadata: not valid JSON":        {Content: "x", Metadata: []byte(`"\ud800"`)},
		"more follows":                    {Content: "x", Metadata: []byte(`1 2`)},
		"exponent past":                   {Content: "x", Metadata: []byte(`1e999999999`)},
		"deeper than 64":                  {Content: "x", Metadata: []byte(strings.Repeat("[", 65) + strings.Repeat("]", 65))},
		"one form or the other":           {Content: "x", JSON: `{"content":"x"}`},
		"json.content: must not be blank": {JSON: `{"metadata":1}`},
		"json: must be the text of":       {JSON: `{"content":"x","Metadata":1}`},
	} {
		_, err := value.Decode(v)
		if refused := refusal.Is(err, v1alpha1.ReasonInvalid) || refusal.Is(err, v1alpha1.ReasonTooLarge); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", v, err, want)
		}
	}
	deepest := mustNew(t, "\x7f", strings.Repeat("[", 64)+strings.Repeat("]", 64))
	if _, err := value.Decode(deepest.Encode()); err != nil {
		t.Errorf("the deepest value does not come back from its json form: %v", err)
	}
}

func TestAValueSharesNoMemoryWithItsInputOrItsEncoding(t *testing.T) {
	input := []byte(`{"a":1}`)
	v, err := value.New("x", input)
	if err != nil {
		t.Fatal(err)
	}
	clear(input)
	clear(v.Encode().Metadata)
	if string(v.Metadata) != `{"a":1}` {
		t.Errorf("the metadata became %q", v.Metadata)
	}
}

// throughTools does to a value what kubectl can: numbers through float64, and YAML both ways.
func throughTools(t *testing.T, v v1alpha1.Value) (after v1alpha1.Value) {
	var loose map[string]any
	text, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(text, &loose)
	}
	if err == nil {
		text, err = yaml.Marshal(loose)
	}
	if err == nil {
		text, err = yaml.YAMLToJSON(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &after)
	}
	if err != nil {
		t.Fatalf("%+v: %v", v, err)
	}
	return after
}

func FuzzEveryAcceptedValueSurvivesKubernetesTools(f *testing.F) {
	f.Add("text", `{"tags":["nuts, bolts","a|b"],"ref":1234567890123456789,"gone":null}`)
	f.Add("\x00\x7f\u0085\u2028 \ufeff", `[-0,1.10,1e-7,0.1,1E400]`)
	f.Add(" a\n\tb #c\r\n", `{"y":"no","":"~","<<":{},"1":"010"}`)
	f.Add("<<", `"="`)
	f.Fuzz(func(t *testing.T, content, metadata string) {
		v, err := value.New(content, []byte(metadata))
		if err != nil {
			t.Skip("refused")
		}
		back, err := value.DecodeDeclared(throughTools(t, v.Encode()))
		if err != nil || !back.Equal(v) || back.Content != content {
			t.Fatalf("%q came back as %q, %v", v, back, err)
		}
		if again, err := value.Canonical(v.Metadata); v.Metadata != nil && (err != nil || !bytes.Equal(again, v.Metadata)) {
			t.Fatalf("%s is not canonical: %s, %v", v.Metadata, again, err)
		}
	})
}
