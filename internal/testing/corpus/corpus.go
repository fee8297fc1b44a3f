// Package corpus reads, for tests, the public data sets in the folder that MNEMO_TEST_DATA names.
package corpus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Path returns a path below that folder, and skips the test if there is no data.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	dir := os.Getenv("MNEMO_TEST_DATA")
	if dir == "" {
		t.Skip("MNEMO_TEST_DATA is not set, and this test needs real data")
	}
	return filepath.Join(dir, filepath.Join(elements...))
}

// Read returns the file at Path.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Chat is a recorded conversation with a provider. Anthropic's system parameter is its first message.
type Chat struct {
	Name     string
	Format   v1alpha1.Format
	Messages []v1alpha1.Message
}

// Chats returns the conversations of all three formats.
func Chats(t testing.TB) []Chat {
	t.Helper()
	var chats []Chat
	files := []string{
		"openai-chat.tau-airline", "openai-chat.pydantic-ai", "openai-responses.pydantic-ai", "anthropic.pydantic-ai",
	}
	for _, file := range files {
		format, _, _ := strings.Cut(file, ".")
		for i, line := range slices.Collect(bytes.Lines(Read(t, "chat/"+file+".jsonl"))) {
			var request struct {
				System          json.RawMessage
				Messages, Input []json.RawMessage
			}
			if err := json.Unmarshal(line, &request); err != nil {
				t.Fatal(err)
			}
			if request.System != nil {
				system := fmt.Appendf(nil, `{"role":"system","content":%s}`, request.System)
				request.Messages = slices.Insert(request.Messages, 0, system)
			}
			chat := Chat{Name: fmt.Sprintf("%s:%d", file, i+1), Format: v1alpha1.Format(format)}
			for _, m := range slices.Concat(request.Messages, request.Input) {
				chat.Messages = append(chat.Messages, v1alpha1.Message{Format: chat.Format, JSON: string(m)})
			}
			chats = append(chats, chat)
		}
	}
	return chats
}
