package controlplane

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// One module that differs, however small, makes Go compile all that imports it twice on a first run.
// For a YAML library that is most of client-go.
func TestTheControlPlaneAndMnemoUseTheSameVersionsOfTheirModules(t *testing.T) {
	root, err := os.ReadFile("../../../go.mod")
	must(t, err)
	own, shared := versions(root), 0
	for module, version := range versions(moduleFile) {
		if own[module] == "" {
			continue
		}
		if shared++; own[module] != version {
			t.Errorf("%s is at %s in go.mod and at %s in binaries.mod", module, own[module], version)
		}
	}
	if shared == 0 {
		t.Error("found no module in both files")
	}
}

func TestTheControlPlaneAndMnemoAreCompiledWithTheSameFlags(t *testing.T) {
	makefile, err := os.ReadFile("../../../Makefile")
	must(t, err)
	if !strings.Contains(string(makefile), "'"+compilerFlags+"'") {
		t.Errorf("the Makefile does not pass %s", compilerFlags)
	}
}

// versions reads a module file. A replacement counts in place of the requirement.
func versions(file []byte) map[string]string {
	found := map[string]string{}
	for _, line := range []string{`(?m)^\t(\S+) (v\S+)`, `=> (\S+) (v\S+)`} {
		for _, match := range regexp.MustCompile(line).FindAllSubmatch(file, -1) {
			found[string(match[1])] = string(match[2])
		}
	}
	return found
}
