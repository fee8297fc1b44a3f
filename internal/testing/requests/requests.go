// Package requests checks, for tests, what was rendered for a provider.
package requests

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/testing/providerrules"
)

// Faults lists the rules of a provider that the fields of a request break.
func Faults(format v1alpha1.Format, request any) []string {
	return providerrules.Check(string(format), []byte(value.Marshal(request)))
}

// Check ends the test if a request breaks a rule. If MNEMO_TEST_REQUESTS names a file, it also adds the request there,
// for `make test-sdk-types`, unless all of its messages are there already.
func Check(t testing.TB, name string, format v1alpha1.Format, request any) {
	t.Helper()
	if faults := Faults(format, request); len(faults) > 0 {
		t.Fatalf("%s, as %s:\n%s\n%.3000s", name, format, strings.Join(faults, "\n"), value.Marshal(request))
	}
	path := os.Getenv("MNEMO_TEST_REQUESTS")
	if path == "" || !hasNewMessage(format, request) {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	line := map[string]any{"name": name, "format": format, "request": request}
	if err := json.NewEncoder(file).Encode(line); err != nil {
		t.Fatal(err)
	}
}

// seen holds the digests of the messages and system prompts that were written.
var seen sync.Map

func hasNewMessage(format v1alpha1.Format, request any) (found bool) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(value.Marshal(request)), &fields) // the checker has read it
	for _, field := range fields {
		var messages []json.RawMessage
		if json.Unmarshal(field, &messages) != nil {
			messages = []json.RawMessage{field}
		}
		for _, message := range messages {
			_, known := seen.LoadOrStore(value.Digest(string(format)+string(message)), true)
			found = found || !known
		}
	}
	return found
}
