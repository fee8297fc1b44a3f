package render

import (
	"encoding/json"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Exact renders entries as they are stored, whether or not the provider would accept them.
// A plain message is converted. Another provider's is refused, since converting it could lose something.
func Exact(format v1alpha1.Format, entries []Entry, options Options) (Prompt, error) {
	if err := transcript.CheckProviderFormat(format); err != nil {
		return Prompt{}, err
	}
	prompt := Prompt{Messages: []json.RawMessage{}}
	for _, entry := range entries {
		stored := entry.message()
		if stored.Format == "" && strings.TrimSpace(stored.Content) == "" {
			continue
		}
		m := neutral.Read(stored)
		switch {
		case stored.Format != "" && stored.Format != format && !suitsAnthropic(format, m):
			return Prompt{}, refusal.Invalid("", "message %s of source %q is in the format %s, and would not be "+
				"exact as %s; print it as %[3]s or as text, or make a View of it, which converts it",
				entry.Key, entry.Source, stored.Format, format)
		case !options.SystemInPlace && prompt.addSystem(format, m):
		case stored.Format == "":
			prompt.addMessages(neutral.Write(format, m)...)
		default:
			prompt.addMessages(stored.JSON)
		}
	}
	return prompt, nil
}

// suitsAnthropic reports whether m is an openai-chat message of just a role and text, which Anthropic takes as it is.
// An import cannot tell the two providers apart by text alone, and then stores openai-chat.
func suitsAnthropic(format v1alpha1.Format, m neutral.Message) bool {
	isText := func(p neutral.Part) bool { return p.Type == "text" && p.Format == m.Format }
	return format == v1alpha1.FormatAnthropic && m.Format == v1alpha1.FormatOpenAIChat &&
		m.Role != v1alpha1.RoleDeveloper && len(m.Stored) == 2 && m.Stored.First("content") != nil &&
		all(m.Parts, isText)
}
