package dataapi_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestSchemathesisFindsNoServerErrorAndNoAnswerOutsideTheDocument is run by `make test-openapi`.
func TestSchemathesisFindsNoServerErrorAndNoAnswerOutsideTheDocument(t *testing.T) {
	program := os.Getenv("MNEMO_TEST_SCHEMATHESIS")
	if program == "" {
		t.Skip("this needs Python; run `make test-openapi`")
	}
	s := newSite(t, "zoe")
	account, config := env.ServiceAccount(t, s.namespace, "fuzzer")
	env.Bind(t, s.namespace, account, "mnemo-editor")
	document, err := filepath.Abs("../../docs/openapi.yaml")
	s.must(err)
	dir := t.TempDir()
	s.must(os.WriteFile(filepath.Join(dir, "ca.crt"), config.CAData, 0o600))
	// With made-up names nearly every answer is a 404, so the first run is held to entities that exist.
	for _, name := range []string{`"path.name" = "zoe"`, ""} {
		settings := fmt.Sprintf("[parameters]\n\"path.namespace\" = %q\n\"query.timeoutSeconds\" = 1\n%s\n", s.namespace, name)
		s.must(os.WriteFile(filepath.Join(dir, "schemathesis.toml"), []byte(settings), 0o600))
		run := exec.CommandContext(t.Context(), program, "run", document, "--url", config.Host, "--tls-verify", "ca.crt",
			"--header", "Authorization: Bearer "+config.BearerToken, "--seed", "1", "--max-examples", cmp.Or(os.Getenv("EXAMPLES_PER_ROUTE"), "25"),
			"--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance")
		run.Dir = dir
		said, err := run.CombinedOutput()
		if t.Logf("%s", said); err != nil {
			t.Error(err)
		}
	}
	if log := env.ManagerLog(t); strings.Contains(log, "panic") || strings.Contains(log, "Could not answer") {
		t.Errorf("the manager logged:\n%s", log)
	}
}
