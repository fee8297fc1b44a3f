package source

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// claudeCode reads the log of a Claude Code session. Its lines form a tree, and hold Anthropic's messages in pieces.
var claudeCode = reader{
	format: "claude-code", kind: v1alpha1.KindTranscript, read: readClaudeCode,
	recognises: func(o object) bool { return isSpoken(o) && o.object("message").has("role") && !o.has("role") },
}

func isSpoken(line object) bool {
	return line.text("type") == "user" || line.text("type") == "assistant"
}

// logLine is what is kept of a line that has a message.
type logLine struct {
	uuid string
	// answer is the id that the lines of one answer share.
	answer  string
	at      time.Time
	message object
}

// session is a log that is being read.
type session struct {
	*File
	title   string
	lines   []logLine
	parents map[string]string
	// last is the id of the line before, and sessionID that of its session.
	last, sessionID string
	// ofSubagent marks a subagent's own log, in which every line is a side chain.
	ofSubagent bool
}

func readClaudeCode(f *File, entries []node) error {
	inMain := func(n node) bool { o := n.object(); return isSpoken(o) && !o.isTrue("isSidechain") }
	s := session{File: f, parents: map[string]string{}, ofSubagent: !slices.ContainsFunc(entries, inMain)}
	if err := f.each(entries, s.add); err != nil || len(s.lines) == 0 {
		return err
	}
	ids, err := branch(s.lines[len(s.lines)-1].uuid, s.parents)
	if err != nil {
		return err
	}
	c := f.start(0, "", s.title)
	c.Forks = true
	defer f.finish(c)
	for _, pieces := range s.messages(sets.New(ids...)) {
		if err := f.Skip(s.addJoined(c, pieces)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) add(line object) error {
	id := cmp.Or(line.text("uuid"), fmt.Sprint("line at ", line.offset))
	if _, seen := s.parents[id]; seen {
		s.leaveOut("repeated lines", 1)
		return nil
	}
	if line.isTrue("isSidechain") && !s.ofSubagent || line.members["parent_tool_use_id"].isSet() {
		s.leaveOut("lines of subagents", 1)
		return nil
	}
	if line.has("uuid") || isSpoken(line) {
		s.link(id, line)
	}
	switch message := line.object("message"); {
	case line.text("type") == "":
		return line.errorf(`found %s, but a line of Claude Code has a "type"`, line.describe())
	case line.object("attachment").text("type") == "queued_command": // the user typed this while the agent worked
		if prompt := line.object("attachment").members["prompt"]; prompt.isSet() {
			return s.addSpoken(id, line, prompt.wrapped(`{"role":"user","content":%s}`).object())
		}
	case !isSpoken(line):
		s.title = cmp.Or(line.text("customTitle"), s.title, line.text("aiTitle"), line.text("summary"))
		s.leaveOut(fmt.Sprintf("lines of the type %.40q", line.text("type")), 1)
	case line.isTrue("isMeta"), line.isTrue("isApiErrorMessage"), line.isTrue("isCompactSummary") && len(s.lines) > 0:
		s.leaveOut("messages that Claude Code wrote itself", 1)
	default:
		return s.addSpoken(id, line, message)
	}
	return nil
}

func (s *session) addSpoken(id string, line, message object) error {
	if err := checkAnthropic(message); err != nil {
		return line.errorf("%w", err)
	}
	s.lines = append(s.lines, logLine{id, message.text("id"), s.originalTime(line), message})
	return nil
}

// link notes a line's parent. Only a rewind to the very start cuts a line off from those before it:
// a compaction does not, nor does a parent that was lost.
func (s *session) link(id string, line object) {
	parent := cmp.Or(line.text("parentUuid"), line.text("logicalParentUuid"))
	_, known := s.parents[parent]
	rewound := parent == "" && line.has("parentUuid") && isSpoken(line) && line.text("sessionId") == s.sessionID &&
		!line.isTrue("isCompactSummary")
	if !known && !rewound {
		parent = s.last
	}
	s.parents[id], s.last, s.sessionID = parent, id, line.text("sessionId")
}

// messages returns the lines of each message of the conversation. Calls that run at once fork the tree too,
// so a line beside the current branch counts if it goes on with one of its answers, or has a result for one.
func (s *session) messages(current sets.Set[string]) (messages [][]logLine) {
	answers, open := sets.New[string](), sets.New[string]()
	for _, line := range s.lines {
		if current.Has(line.uuid) && line.answer != "" {
			answers.Insert(line.answer)
		}
	}
	// first holds where each answer is among the messages, and results where those of the last one are.
	first, results := map[string]int{}, -1
	for _, line := range s.lines {
		said := transcript.Derive(v1alpha1.Message{Format: v1alpha1.FormatAnthropic, JSON: string(line.message.raw)})
		isResult := said.Role == v1alpha1.RoleUser && len(said.Results()) > 0
		at, goesOn := first[line.answer]
		belongs := current.Has(line.uuid) || answers.Has(line.answer) || isResult && open.HasAll(said.Results()...)
		switch {
		case !belongs:
			s.leaveOut(otherBranches, 1)
			continue
		case isResult && results == len(messages)-1 && results >= 0:
			at = results
		case !goesOn || line.answer == "":
			at, messages = len(messages), append(messages, nil)
		}
		if first[line.answer] = at; isResult {
			results = at
		}
		messages[at] = append(messages[at], line)
		open.Insert(said.Calls()...).Delete(said.Results()...)
	}
	return messages
}

// addJoined adds the lines of one message. If together they are too large for a request, each is a message.
func (s *session) addJoined(c *Conversation, pieces []logLine) error {
	first := pieces[0]
	content := string(first.message.members["content"].raw)
	if len(pieces) > 1 {
		var blocks []string
		for _, piece := range pieces {
			if text := piece.message.members["content"]; text.kind() == '"' {
				blocks = append(blocks, string(text.wrapped(`{"type":"text","text":%s}`).raw))
			}
			for _, block := range piece.message.members["content"].elements() {
				blocks = append(blocks, string(block.raw))
			}
		}
		content = jsontree.EncodeArray(blocks)
	}
	joined := first.message.node
	joined.raw = fmt.Appendf(nil, `{"role":%s,"content":%s}`, first.message.members["role"].raw, content)
	err := s.addStored(c, joined.object(), formatAnthropic, first.at, nil)
	if err == nil || len(pieces) == 1 {
		return err
	}
	for piece := range slices.Chunk(pieces, 1) {
		if err := s.Skip(s.addJoined(c, piece)); err != nil {
			return err
		}
	}
	return nil
}
