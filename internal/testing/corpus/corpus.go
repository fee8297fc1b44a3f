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

// Read returns one file, and skips the test if there is no data.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	dir := os.Getenv("MNEMO_TEST_DATA")
	if dir == "" {
		t.Skip("MNEMO_TEST_DATA is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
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
	for _, file := range []string{"openai-chat.tau-airline", "openai-chat.pydantic-ai", "openai-responses.pydantic-ai", "anthropic.pydantic-ai"} {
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
				request.Messages = slices.Insert(request.Messages, 0, fmt.Appendf(nil, `{"role":"system","content":%s}`, request.System))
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
