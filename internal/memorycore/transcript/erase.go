package transcript

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// retract erases the messages from an index on. The commit names only their range, so its cost does not depend on how
// many they are. Readers skip that range until the fold has taken it out of the archive.
func (w *write) retract(effect *journal.Effect, from int64) error {
	count := w.Next.Count
	if from > count {
		return refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"Transcript %q has not reached index %d; its next message gets %d", w.Subject.Name, from, count)
	}
	if last := len(w.declared) - 1; last >= 0 && w.declared[last] >= from {
		return w.errDeclared("", w.declared[last])
	}
	known := len(w.messages)
	maps.DeleteFunc(w.messages, func(index int64, _ Message) bool { return index >= from })
	if len(w.messages) < known {
		effect.Commit.Retracted, effect.Steps = &v1alpha1.Range{Start: from, Count: count - from}, 1
	}
	return nil
}

func (w *write) redact(effect *journal.Effect, redactions []v1alpha1.Redaction) error {
	for i, r := range redactions {
		old, exists := w.messages[*r.Index]
		next, err := old, error(nil)
		switch {
		case !exists:
			err = ErrNoMessage("index", w.Subject.Name, *r.Index)
		case slices.Contains(w.declared, old.Index):
			err = w.errDeclared("index", old.Index)
		case r.IfMatch != "" && r.IfMatch != old.ETag():
			err = refusal.New(v1alpha1.ReasonBasisConflict, "ifMatch",
				"is not the etag of message %d, which a redaction changes; read it again and decide anew", old.Index)
		case r.Message == nil:
			next.Message = Blank(old.Message)
		default:
			next.Message, err = replace(old.Message, *r.Message)
		}
		if err != nil {
			return refusal.At("redact", i, err)
		}
		if next.Entry() == old.Entry() {
			continue
		}
		effect.Steps = 1
		effect.Bytes += next.Entry().Size() - old.Entry().Size()
		effect.Commit.Redactions = append(effect.Commit.Redactions, v1alpha1.CommittedRedaction{
			Index: old.Index, Message: Encode(next.Message), Time: metav1.NewTime(old.Time), Replaced: r.Message != nil,
		})
		w.messages[old.Index] = next
	}
	return nil
}

// ErrNoMessage is the refusal of an index that has no message.
func ErrNoMessage(field, transcript string, index int64) error {
	return refusal.New(v1alpha1.ReasonTargetNotFound, field,
		"Transcript %q has no message %d; it was retracted, or is not appended yet", transcript, index)
}

// replace returns the decoded message that takes the place of old. It refuses one that would change a tool group.
func replace(old, replacement v1alpha1.Message) (v1alpha1.Message, error) {
	next, err := Decode(replacement)
	if err != nil {
		return next, refusal.Under("message", err)
	}
	next.At, next.Redacted = cmp.Or(next.At, old.At), true
	before, after := newNode(Message{Message: old}), newNode(Message{Message: next})
	switch role := Derive(old).Role; {
	case Derive(next).Role != role:
		err = refusal.Invalid("message", "must have the role of the original, %.40q", role)
	case next.Format != old.Format && (next.Format != "" || before.output):
		err = refusal.Invalid("message", "must have the format of the original")
	case !slices.Equal(before.tools, after.tools) || before.reasoning != after.reasoning:
		err = refusal.Invalid("message", "must be an item of the same type, with the tool calls and results of the "+
			"original under the same ids; leave it out to keep just those")
	}
	return next, err
}
