package plugin_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// TestScripts runs testdata/script. Beside testscript's own commands, a script has:
//
//	mnemo ARG...          the plugin, in this process; `exec kubectl mnemo` starts the real thing
//	capture NAME REGEXP   sets $NAME to the first group of a match in the last output
//	await FILE REGEXP     waits until a file matches
//	repeat N FILE LINE    writes N lines, with # replaced by their number from 1
//	harmless              fails if the last output has a character that a terminal would act on
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			u := newUser(e.T().(testing.TB))
			e.Values["user"] = u
			e.Vars = append(append(e.Vars, u.environ()...), "ELSEWHERE="+env.Namespace(u.t))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"mnemo": mnemo, "capture": capture, "await": await, "repeat": repeat, "harmless": harmless,
		},
	})
}

func mnemo(ts *testscript.TestScript, negated bool, args []string) {
	stdout, stderr, code := ts.Value("user").(*user).try(context.Background(), "", args...)
	_, _ = io.WriteString(ts.Stdout(), stdout)
	_, _ = io.WriteString(ts.Stderr(), stderr)
	if (code != 0) != negated {
		ts.Fatalf("exit code %d", code)
	}
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	testenv.Eventually(ts.Value("user").(*user).t, func() error {
		if text, _ := os.ReadFile(ts.MkAbs(args[0])); !regexp.MustCompile(args[1]).Match(text) {
			return fmt.Errorf("%s has no match for %s:\n%s", args[0], args[1], text)
		}
		return nil
	})
}

func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(numbered(count, args[2])), 0o600))
}

func numbered(count int, line string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintln(&text, strings.ReplaceAll(line, "#", strconv.Itoa(i+1)))
	}
	return text.String()
}

var harmful = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// harmless also wants to see an escaped character, so that it cannot pass on output that never had one.
func harmless(ts *testscript.TestScript, _ bool, _ []string) {
	if text := ts.ReadFile("stdout") + ts.ReadFile("stderr"); harmful.MatchString(text) || !strings.Contains(strings.ToLower(text), `\u202e`) {
		ts.Fatalf("output: %q", text)
	}
}

// runPage runs the sh blocks of a page of the manual, and returns their output.
func runPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", path))
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script.Write(block[1])
	}
	var said strings.Builder
	shell := exec.CommandContext(t.Context(), "sh", "-exc", script.String())
	shell.Dir, shell.Env, shell.Stderr = t.TempDir(), newUser(t).environ(), &said
	output, err := shell.Output()
	if err != nil {
		t.Fatalf("%v:\n%s", err, &said)
	}
	return string(output)
}

func TestTheCommandsInTheManualRun(t *testing.T) {
	t.Parallel()
	if output := runPage(t, "docs/cli.md"); !strings.Contains(output, "verified") {
		t.Error(output)
	}
	if output := runPage(t, "docs/users.md"); !strings.HasSuffix(output, "transcript/u4127-chat-1 removed\n") {
		t.Error(output)
	}
}

func TestTheReadmesStartWithKubectlDoesWhatItSays(t *testing.T) {
	t.Parallel()
	output := runPage(t, "README.md")
	// The question is shown once by log and once by view, and the last history follows the delete.
	if strings.Count(output, "How far is the coast?") != 2 || !strings.Contains(output, "electric cargo bike") ||
		strings.Contains(output[strings.LastIndex(output, "deleted"):], "cargo") {
		t.Error(output)
	}
}
