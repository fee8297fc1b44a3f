package source

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// mnemoLog reads the messages that `log -o json` prints.
var mnemoLog = reader{
	format: "mnemo-log", kind: v1alpha1.KindTranscript, read: readMnemoLog,
	recognises: func(entry object) bool {
		o := firstMessage(entry)
		return o.has("index", "time", "role", "content")
	},
}

func readMnemoLog(f *File, entries []node) error {
	if first := entries[0].object(); first.has("basis") {
		return first.errorf("this is how Mnemo describes a stored transcript; " +
			`to copy one, use export and restore, or import just this file's list of "messages"`)
	}
	requests, err := f.requests(entries)
	if err != nil {
		return err
	}
	return f.readEach(requests, func(c *Conversation, o object) error {
		if names := o.without("index", "time", "role", "content", "format", "message", "metadata", "at", "etag",
			"redacted").names(); len(names) > 0 {
			return o.errorf("the field %.40q is not one that log prints", names[0])
		}
		m := v1alpha1.Message{Role: v1alpha1.Role(o.text("role")), Content: o.text("content")}
		if o.has("format") {
			m = v1alpha1.Message{Format: v1alpha1.Format(o.text("format")), JSON: o.members["message"].compact()}
		}
		m.At, m.Redacted = value.Timestamp(f.originalTime(o)), o.isTrue("redacted")
		m.Metadata = v1alpha1.JSONText(o.members["metadata"].raw)
		return f.addMessage(c, o.offset, m)
	})
}
