package transcript

import (
	"iter"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// declare appends the entries of spec.messages that the state has not seen.
func (w *write) declare(declared []v1alpha1.Message) error {
	messages, err := encodeAll(declared, DecodeDeclared)
	if err != nil {
		return err
	}
	digest := func(messages []v1alpha1.Message) string { return value.Digest(value.Marshal(messages)) }
	seen := 0
	if before := w.Next.DeclaredMessages; before != nil {
		seen = int(before.Count)
		if seen < 0 || seen > len(messages) || digest(messages[:seen]) != before.Digest {
			return refusal.Invalid("messages", "may only grow: its first %d entries are already in the transcript, "+
				"and one was edited, moved or removed. Put them back, and add a correction at the end", seen)
		}
	}
	if seen == len(messages) {
		return nil
	}
	effect, err := w.execute(v1alpha1.Request{Messages: messages[seen:]})
	if err != nil {
		return err
	}
	for i := range effect.Count {
		w.declared = append(w.declared, w.Next.Count+i)
	}
	w.Next.DeclaredMessages = &v1alpha1.DeclaredMessages{Count: int32(len(messages)), Digest: digest(messages)}
	return w.Commit(effect)
}

// DeclaredIndexes finds the entries of spec.messages that state has appended, among the transcript's messages.
// A state does not say where they are, since they may lie between the messages of requests. So each is taken to be
// the first equal message after the one before it, and reading ends at the last.
func DeclaredIndexes(
	state *v1alpha1.State, spec v1alpha1.TranscriptSpec, messages iter.Seq2[Message, error],
) (indexes []int64, _ error) {
	// The write refuses a spec that has an error, or has lost entries.
	declared, _ := encodeAll(spec.Messages, DecodeDeclared)
	count := min(len(declared), int(ptr.Deref(state.DeclaredMessages, v1alpha1.DeclaredMessages{}).Count))
	if count <= 0 {
		return nil, nil
	}
	for m, err := range messages {
		if err != nil {
			return nil, err
		}
		if equality.Semantic.DeepEqual(Encode(m.Message), declared[len(indexes)]) {
			indexes = append(indexes, m.Index)
		}
		if len(indexes) == count {
			break
		}
	}
	return indexes, nil
}

// errDeclared refuses to erase a message whose text would stay in spec.
func (w *write) errDeclared(field string, index int64) error {
	return refusal.New(v1alpha1.ReasonDeclared, field, "the manifest of Transcript %q declares message %d, so its "+
		"text would stay in spec.messages; fork the transcript, erase it in the fork, and delete the original",
		w.Subject.Name, index)
}
