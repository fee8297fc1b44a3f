package source

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// markdown reads notes. Each top-level bullet with its children is a memory, and so is each paragraph with its code.
var markdown = reader{
	format: "markdown", kind: v1alpha1.KindMemories, readText: readMarkdown,
	extensions: []string{".md", ".markdown", ".mdc"},
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n([\w-]+:.*?\n)---[ \t]*(\n|\z)`)
	bulletMark  = regexp.MustCompile(`\A[ \t]*([-+*]|\d+[.)])[ \t]*`)
	// deepNesting is more than anyone writes. The parser's time grows with the square of it.
	deepNesting = regexp.MustCompile(`(?m)^([ \t]*(>|[-+*][ \t]|\d+[.)][ \t])){64}`)
)

// notes is a Markdown file that is being read.
type notes struct {
	*File
	// headings holds the current one of each level.
	headings [6]string
	// unused is the level of the last heading, until a note comes under it.
	unused int
	// leadIn is the paragraph that introduces the current list with a colon.
	leadIn string
	shared fields
}

func readMarkdown(f *File) error {
	f.text = bytes.ReplaceAll(bytes.ReplaceAll(f.text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	if at := deepNesting.FindIndex(f.text); at != nil {
		return f.Errorf(at[0], "lists or quotes nest deeper than %d levels", value.MaxDepth)
	}
	n, start := notes{File: f, shared: fields{}}, 0
	if found := frontMatter.FindSubmatch(f.text); found != nil {
		start = len(found[0])
		// What is not YAML is kept as text, since people rarely quote what they write there.
		if converted, err := yamlToJSON(found[1]); err == nil && value.Check(converted) == nil {
			n.shared["frontMatter"] = converted
		} else {
			n.shared["frontMatter"] = []byte(value.Marshal(string(found[1])))
		}
	}
	blocks, lineOf := topBlocks(f.text[start:])
	for i, block := range blocks {
		from, to := start+lineOf(block), len(f.text)
		if i+1 < len(blocks) {
			to = start + lineOf(blocks[i+1])
		}
		if err := f.Skip(n.add(block, f.text[start:], from, max(from, to))); err != nil {
			return err
		}
	}
	n.endHeading(1)
	return nil
}

// topBlocks returns the blocks that start something, and a function for the offset of a block's first line.
func topBlocks(source []byte) (blocks []ast.Node, lineOf func(ast.Node) int) {
	document := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(source))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		isCode := block.Kind() == ast.KindFencedCodeBlock || block.Kind() == ast.KindCodeBlock
		switch {
		case block.Kind() == ast.KindList:
			for item := block.FirstChild(); item != nil; item = item.NextSibling() {
				blocks = append(blocks, item)
			}
		case !isCode || len(blocks) == 0 || !saysSomething(blocks[len(blocks)-1], source):
			blocks = append(blocks, block)
		}
	}
	return blocks, func(block ast.Node) int {
		at := block.Pos()
		if block.Kind() == ast.KindHeading && block.Lines().Len() > 0 { // one may be underlined
			at = block.Lines().At(0).Start
		}
		return bytes.LastIndexByte(source[:min(max(at, 0), len(source))], '\n') + 1
	}
}

func saysSomething(block ast.Node, source []byte) bool {
	return block.Kind() != ast.KindHeading && block.Kind() != ast.KindThematicBreak && !isComment(block, source)
}

func isComment(block ast.Node, source []byte) bool {
	html, is := block.(*ast.HTMLBlock)
	if !is || html.HTMLBlockType != ast.HTMLBlockType2 {
		return false
	}
	last := html.Lines().At(html.Lines().Len() - 1)
	if html.HasClosure() {
		last = html.ClosureLine
	}
	return bytes.HasSuffix(bytes.TrimSpace(last.Value(source)), []byte("-->"))
}

// add takes a block, which with any code after it is the file's text in the range [from, to).
func (n *notes) add(block ast.Node, source []byte, from, to int) error {
	if heading, is := block.(*ast.Heading); is {
		n.endHeading(heading.Level)
		clear(n.headings[heading.Level-1:])
		n.headings[heading.Level-1] = strings.Join(strings.Fields(string(heading.Lines().Value(source))), " ")
	} else if isComment(block, source) {
		n.leaveOut("comments", 1)
	}
	content := string(n.text[from:to])
	if block.Kind() == ast.KindListItem {
		mark := bulletMark.FindString(content)
		content = strings.ReplaceAll(content[len(mark):], "\n"+strings.Repeat(" ", len(mark)), "\n")
	}
	if content = strings.TrimSpace(content); content == "" || !saysSomething(block, source) {
		return nil
	}
	n.unused = 0
	switch {
	case block.Kind() == ast.KindListItem:
		content = n.leadIn + content // without "Never:", a bullet would say the opposite
	case block.Kind() == ast.KindParagraph && strings.HasSuffix(strings.TrimRight(content, "*_"), ":"):
		n.leadIn = content[strings.LastIndexByte(content, '\n')+1:] + " "
	default:
		n.leadIn = ""
	}
	// The headings go into the text too, since they often say whom or what a note is about.
	metadata := maps.Clone(n.shared)
	if above := slices.DeleteFunc(slices.Clone(n.headings[:]), func(h string) bool { return h == "" }); len(above) > 0 {
		content, metadata["headings"] = strings.Join(above, " > ")+": "+content, []byte(value.Marshal(above))
	}
	v := v1alpha1.Value{Content: content}
	if len(metadata) > 0 {
		v.Metadata = metadata.json()
	}
	return n.addMemory(Memory{Key: n.derivedKey("md", strings.Fields(content)...), Offset: from}, v)
}

// endHeading is called where a heading of this level starts.
func (n *notes) endHeading(level int) {
	if n.unused >= level {
		n.leaveOut("headings with nothing under them", 1)
	}
	n.unused, n.leadIn = level, ""
}
