package render

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Tokens is what a message costs in a request. It may stop counting once it is above limit.
func Tokens(m v1alpha1.Message, limit int) int {
	if m.Role == v1alpha1.RoleTool {
		m.Content = neutral.ResultMark + m.Content
	}
	return tokens.MessageUpTo(m, limit)
}

// RepairTokens is the most that the repairs add for some calls without results, and results without calls.
func RepairTokens(unanswered, orphaned int) int {
	if unanswered+orphaned == 0 {
		return 0
	}
	return unanswered*textTokens(NoResult) + orphaned*textTokens(neutral.ResultMark)
}

// OpenerTokens is the most that it costs if a message is the first of a request in its own format.
func OpenerTokens(m v1alpha1.Message) int {
	if m.Format != v1alpha1.FormatGemini {
		return 0
	}
	if content := transcript.Derive(m); content.Role == v1alpha1.RoleUser && content.Speaks() {
		return 0
	}
	return textTokens(Opener)
}

func textTokens(text string) int { return tokens.Message(v1alpha1.Message{Content: text}) }
