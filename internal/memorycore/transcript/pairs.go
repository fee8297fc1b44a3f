package transcript

import "github.com/mnemo-operator/mnemo/api/v1alpha1"

// Pairs joins each user message with the assistant message that has the next index, and leaves every
// other message single. The order stays as it is, and messages may be any selection.
func Pairs(messages []Message) [][]Message {
	var pairs [][]Message
	for len(messages) > 0 {
		size := 1
		if len(messages) > 1 && messages[1].Index == messages[0].Index+1 &&
			Derive(messages[0].Message).Role == v1alpha1.RoleUser && Derive(messages[1].Message).Role == v1alpha1.RoleAssistant {
			size = 2
		}
		pairs, messages = append(pairs, messages[:size:size]), messages[size:]
	}
	return pairs
}
