package journal_test

import (
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// A fixed request commits once, however often it is sent.
func Example() {
	chat := v1alpha1.Subject{Kind: v1alpha1.KindTranscript, Name: "chat", ID: "0193a000-0000-7000-8000-000000000000"}
	operation := v1alpha1.Operation{ContextID: "run", Position: "1"}
	state := journal.NewState(chat)
	for _, text := range []string{"Hello.", "Hello.", "Goodbye."} {
		request := v1alpha1.Request{Operation: &operation, Messages: []v1alpha1.Message{{Role: v1alpha1.RoleUser, Content: text}}}
		in := journal.Input{Subject: chat, State: state, Requests: []v1alpha1.Request{request}, MaxEntityBytes: 1 << 20}
		if stored, found := journal.RecentReceipt(state, operation); found {
			in.Receipts = map[v1alpha1.Operation]journal.StoredReceipt{operation: stored}
		}
		next, _, err := transcript.Write(transcript.Input{Input: in})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Printf("sequence %d, commits added: %d\n", next.Sequence, len(next.Journal)-len(state.Journal))
		state = next
	}
	// Output:
	// sequence 1, commits added: 1
	// sequence 1, commits added: 0
	// requests[0].operation: "run" at "1" was used for a different request, which reached sequence 1; send that request unchanged, or use a new operation
}
