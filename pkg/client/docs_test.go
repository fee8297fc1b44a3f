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
	examples := words(string(try(os.ReadFile("example_test.go")).must(t)))
	manual := string(try(os.ReadFile("../../docs/go-client.md")).must(t))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(blocks) == 0 {
		t.Fatal("the manual has no Go code")
	}
	for _, block := range blocks {
		if !strings.Contains(examples, words(block[1])) {
			t.Errorf("example_test.go lacks this code of the manual:\n%s", block[1])
		}
	}
}
