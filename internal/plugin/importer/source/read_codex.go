package source

import (
	"fmt"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// codex reads the log of a Codex session. It has items of the Responses API, and events that repeat them.
var codex = reader{
	format: "codex", kind: v1alpha1.KindTranscript, read: readCodex,
	recognises: func(o object) bool {
		return o.has("payload") && (o.text("type") == "session_meta" || o.text("type") == "response_item")
	},
}

func readCodex(f *File, lines []node) error {
	c := f.start(0, "", "")
	c.Forks = true
	// turns holds the number of messages before each of the user's turns.
	var turns []int
	defer f.finish(c)
	return f.each(lines, func(line object) error {
		item := line.object("payload")
		switch kind := line.text("type"); {
		case kind == "" || !item.isSet():
			return line.errorf(`found %s, but a line of Codex has a "type" and a "payload"`, line.describe())
		case kind == "event_msg" && item.text("type") == "thread_rolled_back":
			count, _ := strconv.Atoi(string(item.members["num_turns"].raw))
			if kept := max(len(turns)-count, 0); kept < len(turns) {
				f.leaveOut(otherBranches, len(c.Messages)-turns[kept])
				c.Messages, turns = c.Messages[:turns[kept]], turns[:kept]
			}
			return nil
		case kind != "response_item" || item.text("type") == "ghost_snapshot":
			f.leaveOut(fmt.Sprintf("lines of the type %.40q", kind), 1)
			return nil
		}
		if err := checkResponses(item); err != nil {
			return item.errorf("%w", err)
		}
		if item.text("role") == "user" {
			turns = append(turns, len(c.Messages))
		}
		return f.addStored(c, item, formatResponses, f.originalTime(line), nil)
	})
}
