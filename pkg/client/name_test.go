package client_test

import (
	"encoding/json"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// The Python package is tested against the same file. Stored data is found by these names, so none may change.
func TestEachTextHasItsOwnValidName(t *testing.T) {
	var names map[string]string
	data, err := os.ReadFile("testdata/names.json")
	if err == nil {
		err = json.Unmarshal(data, &names)
	}
	if err != nil || len(names) == 0 {
		t.Fatal(err)
	}
	taken := map[string]bool{}
	for text, want := range names {
		got := mnemo.NameFor(text)
		if got != want || taken[got] || len(validation.IsDNS1123Label(got)) > 0 {
			t.Errorf("%q: got %q, want %q, valid and unique", text, got, want)
		}
		if taken[got] = true; got != text && mnemo.NameFor(got) == got {
			t.Errorf("whoever is called %q gets the name of %q", got, text)
		}
	}
}
