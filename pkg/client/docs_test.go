package client_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsCodeIsPartOfTheExamples(t *testing.T) {
	t.Parallel()
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	read := func(path string) string { return string(try(os.ReadFile(path)).must(t)) }
	examples := words(read("example_test.go") + read("example_backup_test.go"))
	manual := read("../../docs/go-client.md") + read("../../docs/backup.md") + read("../../docs/watch.md")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(blocks) == 0 {
		t.Fatal("the manual has no Go code")
	}
	for _, block := range blocks {
		if !strings.Contains(examples, words(block[1])) {
			t.Errorf("the examples lack this code of the manual:\n%s", block[1])
		}
	}
}
