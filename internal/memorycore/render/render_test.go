package render_test

import (
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

func plain(role v1alpha1.Role, content string) render.Entry {
	return render.Entry{Message: &v1alpha1.Message{Role: role, Content: content}}
}

func stored(format v1alpha1.Format, text string) render.Entry {
	return render.Entry{Source: "chat", Key: "3", Message: &v1alpha1.Message{Format: format, JSON: text}}
}

func exact(format v1alpha1.Format, entries []render.Entry) (render.Prompt, error) {
	return render.Exact(format, entries, render.Options{})
}

func TestTextMarksWhatIsNotSpeech(t *testing.T) {
	got := render.Text([]render.Entry{
		{Content: "Likes tea."},
		stored("openai-chat", `{"role":"user","content":[{"type":"text","text":"see"},{"type":"image_url"},{"type":"text","text":"thanks"}]}`),
		stored("openai-responses", `{"type":"reasoning","encrypted_content":"AAAA"}`),
		stored("anthropic", `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`),
		plain("tool", "42"),
	})
	if want := "Likes tea.\n\nuser: see\n[image]\nthanks\n\nassistant: [call] f({})\n\ntool: 42"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPlainEntriesAreConverted(t *testing.T) {
	entries := []render.Entry{{Content: `a "<b>"`}, {Content: " "}, plain("user", "c"), plain("developer", "d"), plain("tool", "e")}
	const openAI = `{"messages":[{"role":"system","content":"a \"<b>\""},{"role":"user","content":"c"},` +
		`{"role":"developer","content":"d"},{"role":"user","content":"[result]\ne"}]}`
	for format, want := range map[v1alpha1.Format]string{
		"openai-chat": openAI, "openai-responses": openAI,
		"anthropic": `{"system":[{"type":"text","text":"a \"<b>\""},{"type":"text","text":"d"}],` +
			`"messages":[{"role":"user","content":"c"},{"role":"user","content":"[result]\ne"}]}`,
	} {
		if got, err := exact(format, entries); err != nil || value.Marshal(got.Body("")) != want {
			t.Errorf("%s: got %s, %v", format, value.Marshal(got), err)
		}
	}
}

func TestAnAnthropicSystemPromptMovesToItsParameter(t *testing.T) {
	const block, change = `{"type":"text","text":"b","cache_control":{"type":"ephemeral"}}`, `{"role":"system","content":[{"type":"tool_addition"}]}`
	got, err := exact("anthropic", []render.Entry{
		stored("anthropic", `{"role":"system","content":"a"}`),
		stored("anthropic", `{"role":"system","content":[`+block+`]}`),
		plain("user", "c"),
		stored("anthropic", change),
	})
	want := `{"system":[{"type":"text","text":"a"},` + block + `],"messages":[{"role":"user","content":"c"},` + change + `]}`
	if err != nil || value.Marshal(got.Body("anthropic")) != want {
		t.Errorf("got %s, %v", value.Marshal(got), err)
	}
}

func TestAnotherProvidersMessageIsRefusedByName(t *testing.T) {
	_, err := exact("anthropic", []render.Entry{stored("openai-chat", `{"role":"tool","tool_call_id":"c","content":"a"}`)})
	if !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.Contains(err.Error(), `message 3 of source "chat" is in the format openai-chat`) {
		t.Errorf("got %v", err)
	}
	if _, err := exact("bedrock", nil); !refusal.Is(err, v1alpha1.ReasonInvalid) {
		t.Errorf("an unknown format: got %v", err)
	}
}

func TestOnlyAnOpenAIChatMessageOfTextSuitsAnthropic(t *testing.T) {
	for text, suits := range map[string]bool{
		`{"role":"user","content":"a"}`:                                               true,
		`{"content":[{"type":"text","text":"a","more":1.10}], "role":"assistant"}`:    true,
		`{"role":"user","content":[{"type":"text","text":"a"},{"type":"image_url"}]}`: false,
		`{"role":"user","content":["a"]}`:                                             false,
		`{"role":"user","content":"a","name":"b"}`:                                    false,
		`{"role":"assistant","content":null}`:                                         false,
		`{"role":"assistant"}`:                                                        false,
		`{"role":"tool","content":"a"}`:                                               false,
		`{"role":"developer","content":"a"}`:                                          false,
	} {
		got, err := exact("anthropic", []render.Entry{stored("openai-chat", text)})
		if suits && (err != nil || string(got.Messages[0]) != text) || !suits && !refusal.Is(err, v1alpha1.ReasonInvalid) {
			t.Errorf("%s: got %s, %v", text, got.Messages, err)
		}
	}
	for _, pair := range [][2]v1alpha1.Format{{"openai-responses", "anthropic"}, {"anthropic", "openai-chat"}, {"openai-chat", "openai-responses"}} {
		if _, err := exact(pair[1], []render.Entry{stored(pair[0], `{"role":"user","content":"a"}`)}); err == nil {
			t.Errorf("%s was sent as %s", pair[0], pair[1])
		}
	}
}

func TestAnArrayKeepsSystemMessagesWhereTheyStand(t *testing.T) {
	got, err := render.Exact("anthropic", []render.Entry{
		plain("user", "a"), {Content: "b"}, {Content: " "}, plain("developer", "c"), stored("openai-chat", `{"role":"system","content":"d"}`),
	}, render.Options{SystemInPlace: true})
	const want = `[{"role":"user","content":"a"},{"role":"system","content":"b"},{"role":"system","content":"c"},{"role":"system","content":"d"}]`
	if err != nil || value.Marshal(got.Messages) != want {
		t.Errorf("got %s, %v", value.Marshal(got), err)
	}
}

func TestARequestHasItsProvidersFieldNames(t *testing.T) {
	for format, want := range map[v1alpha1.Format]string{
		"openai-chat": `{"messages":[]}`, "openai-responses": `{"input":[]}`, "anthropic": `{"messages":[]}`, "gemini": `{"contents":[]}`,
	} {
		if prompt, err := exact(format, nil); err != nil || value.Marshal(prompt.Body(format)) != want {
			t.Errorf("%s: got %s, %v", format, value.Marshal(prompt.Body(format)), err)
		}
	}
}

func TestRecordedMessagesComeOutByteForByte(t *testing.T) {
	for _, chat := range corpus.Chats(t) {
		var entries []render.Entry
		for _, m := range chat.Messages {
			entries = append(entries, render.Entry{Message: &m})
		}
		got, err := exact(chat.Format, entries)
		want := chat.Messages
		if chat.Format == v1alpha1.FormatAnthropic && strings.HasPrefix(want[0].JSON, `{"role":"system"`) {
			want = want[1:]
		}
		if err != nil || len(got.Messages) != len(want) || (len(got.System) > 0) != (len(want) < len(chat.Messages)) {
			t.Fatalf("%s: %d system blocks, %d messages of %d, %v", chat.Name, len(got.System), len(got.Messages), len(want), err)
		}
		for i, m := range want {
			if string(got.Messages[i]) != m.JSON {
				t.Errorf("%s: message %d changed", chat.Name, i)
			}
		}
	}
}
