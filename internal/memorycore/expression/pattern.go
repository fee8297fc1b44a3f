package expression

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Pattern is a compiled RE2 regular expression. It is safe for concurrent use.
//
// The standard library parses and compiles it, but does not run it: its matcher cannot be stopped,
// and the only bound that is known in advance, program size times text length, would refuse
// ordinary patterns such as ^.{1,500}$ or a list of words. Matches pays for the steps that it takes.
type Pattern struct {
	program *syntax.Prog
	// prefix is the text with which every match starts.
	prefix string
	// anchored is set if a match can start only where the text does.
	anchored bool
}

// CompilePattern must be called under budget.Run. The memory of the result stays held.
func CompilePattern(source string, budget *Budget) (*Pattern, error) {
	payToParse(source, budget)
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size := instructions(tree)
	budget.Spend(30 * Cost(size))
	budget.Hold(96 * size)
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	prefix, _ := program.Prefix()
	return &Pattern{program: program, prefix: prefix, anchored: program.StartCond()&syntax.EmptyBeginText != 0}, nil
}

var ignoresCase = regexp.MustCompile(`\(\?[msU]*i`)

// payToParse covers the two things that are short to write and costly to parse: a Unicode class such
// as \pL, which is a long table, and a range that ignores case, whose characters are folded one by one.
func payToParse(source string, budget *Budget) {
	const lastFolded = 0x1E943
	length, tables := int64(len(source)), int64(strings.Count(source, `\p`)+strings.Count(source, `\P`))
	budget.Spend(Cost(200 + 50*length + length*length/64 + 20_000*tables))
	budget.Hold(128*length + 16<<10*tables)
	if !ignoresCase.MatchString(source) {
		return
	}
	for rest := range strings.SplitSeq(source, "-") {
		end, _ := utf8.DecodeRuneInString(rest)
		if strings.HasPrefix(rest, `\x{`) {
			end = lastFolded
		}
		budget.Spend(5 * Cost(min(end, lastFolded)))
	}
}

// instructions is at least the size of the program, in which every repetition is written out.
func instructions(tree *syntax.Regexp) int64 {
	var size int64
	for _, sub := range tree.Sub {
		size += instructions(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return int64(len(tree.Rune))
	case syntax.OpRepeat:
		copies := max(tree.Min, tree.Max, 1)
		return size*int64(copies) + int64(copies-tree.Min) + 2
	}
	return size + int64(len(tree.Sub)) + 1
}

// Matches reports whether text contains a match. It must be called under budget.Run.
//
// It reads the text once, and keeps the set of instructions that the text so far can have led to.
func (p *Pattern) Matches(text string, budget *Budget) bool {
	budget.Spend(Cost(20 + len(p.program.Inst)/8))
	m := matcher{program: p.program, visitedAt: make([]int32, len(p.program.Inst))}
	for at := 0; ; {
		if len(m.next) == 0 && at > 0 && p.anchored {
			return false
		}
		if len(m.next) == 0 && p.prefix != "" {
			skipped, _, found := strings.Cut(text[at:], p.prefix)
			budget.Spend(searchCost(len(skipped), len(p.prefix)))
			if !found {
				return false
			}
			at += len(skipped)
		}
		matched, width, steps := m.advance(text, at)
		// One character takes at most a step for each instruction, so paying just after it is safe.
		budget.Spend(1 + steps)
		if matched || width == 0 {
			return matched
		}
		at += width
	}
}

// matcher is the state of one search.
type matcher struct {
	program *syntax.Prog
	// next holds the instructions that wait for the next character, and spare is storage to swap with it.
	next, spare []uint32
	// visitedAt is, for each instruction, one more than the offset at which it last ran.
	visitedAt []int32
}

// advance runs the waiting instructions, and a new attempt, on the character at an offset.
// The width of the end of the text is zero.
func (m *matcher) advance(text string, at int) (matched bool, width int, steps Cost) {
	before, char := rune(-1), rune(-1)
	if at > 0 {
		before = rune(text[at-1]) // enough to tell a newline or an ASCII word character
	}
	if at < len(text) {
		char, width = utf8.DecodeRuneInString(text[at:])
	}
	pending, next := m.next, m.spare[:0]
	pending = append(pending, uint32(m.program.Start))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if m.visitedAt[pc] == int32(at+1) {
			continue
		}
		m.visitedAt[pc] = int32(at + 1)
		steps++
		switch inst := &m.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true, width, steps
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(before, char) == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(char) {
				next = append(next, inst.Out)
			}
		}
	}
	m.next, m.spare = next, pending
	return false, width, steps
}
