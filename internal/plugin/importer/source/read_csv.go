package source

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// csvTable reads a table with a header. Its cells stay text, so that a key such as 007 is not taken for a number.
var csvTable = reader{
	format: "csv", kind: v1alpha1.KindMemories, readText: readCSV, extensions: []string{".csv", ".tsv"},
}

// table is a CSV file whose header has been read.
type table struct {
	rows    *csv.Reader
	columns []string
	// content is the position of the column with the text, or -1.
	content int
	// titles counts the rows above the header.
	titles int
}

func readCSV(f *File) error {
	// Excel for Mac may end its rows with CR alone.
	if header, _, _ := bytes.Cut(f.text, []byte("\n")); bytes.ContainsRune(bytes.TrimSpace(header), '\r') {
		f.text = bytes.ReplaceAll(f.text, []byte("\r"), []byte("\n"))
	}
	t, err := f.findHeader(cmp.Or(strings.TrimSpace(f.options.ContentColumn), "content"))
	if err != nil {
		return err
	}
	f.leaveOut("rows above the header", t.titles)
	for {
		offset := int(t.rows.InputOffset())
		offset = len(f.text) - len(bytes.TrimLeft(f.text[offset:], "\r\n"))
		cells, err := t.rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, csv.ErrBareQuote):
			err = f.Errorf(offset, `a cell with a " in it must be in quotes, with that " doubled`)
		case err != nil: // nothing tells where the next row starts
			return f.Errorf(offset, `a cell in quotes does not end before the next separator; double each " in it`)
		default:
			err = f.addRow(t, cells, offset)
		}
		if err := f.Skip(err); err != nil {
			return err
		}
	}
}

// findHeader reads the start of the file with each separator that spreadsheets use.
// The one that gives the most columns, with the content's among them, is right.
func (f *File) findHeader(content string) (best table, _ error) {
	rank := func(t table) int { return len(t.columns) + min(t.content+1, 1)*len(f.text) }
	for _, separator := range ",;\t|" {
		if t := f.header(separator, content); best.rows == nil || rank(t) > rank(best) {
			best = t
		}
	}
	if best.content < 0 {
		return best, fmt.Errorf("no column is named %q; the header has %.40q. "+
			"Name the one with the text in --content-column",
			content, best.columns[:min(len(best.columns), 20)])
	}
	seen := sets.New[string]()
	for _, name := range best.columns {
		if name != "" && seen.Has(strings.ToLower(name)) {
			return best, fmt.Errorf("the header has the column %.40q twice; rename one", name)
		}
		seen.Insert(strings.ToLower(name))
	}
	return best, nil
}

// header skips a title, which is a row with one cell at most, and takes the next row as the header.
func (f *File) header(separator rune, content string) table {
	const maxTitles = 10
	t := table{rows: csv.NewReader(bytes.NewReader(f.text)), content: -1}
	t.rows.Comma, t.rows.FieldsPerRecord = separator, -1
	for t.titles <= maxTitles {
		cells, err := t.rows.Read()
		if err != nil {
			break
		}
		// Whoever types a space after each separator of the header does so in the rows too.
		t.rows.TrimLeadingSpace = separator != '\t' && len(cells) > 1 && strings.HasPrefix(cells[1], " ")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		t.content = slices.IndexFunc(cells, func(name string) bool { return strings.EqualFold(name, content) })
		if filled := countFilled(cells); t.content >= 0 || filled > 1 {
			t.columns = cells
			break
		} else if filled > 0 {
			t.titles++
			if t.columns == nil {
				t.columns = cells
			}
		}
	}
	return t
}

func countFilled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

func (f *File) addRow(t table, cells []string, offset int) error {
	if countFilled(cells) == 0 {
		return nil
	}
	if slices.EqualFunc(cells, t.columns, func(cell, name string) bool { return strings.TrimSpace(cell) == name }) {
		f.leaveOut("repeats of the header", 1)
		return nil
	}
	if shared := min(len(cells), len(t.columns)); countFilled(cells[shared:])+countFilled(t.columns[shared:]) > 0 {
		return f.Errorf(offset, "the row has %d cells, and the header %d; put a cell with %q or a line break in quotes",
			len(cells), len(t.columns), t.rows.Comma)
	}
	m, metadata := Memory{Offset: offset}, fields{}
	for i, cell := range cells[:min(len(cells), len(t.columns))] {
		name := t.columns[i]
		switch {
		case i == t.content || strings.TrimSpace(cell) == "":
		case strings.EqualFold(name, "key"):
			m.Key = cell
		default:
			metadata[cmp.Or(name, fmt.Sprint("column ", i+1))] = []byte(value.Marshal(cell))
			if m.At.IsZero() && namesTime(name) {
				m.At = f.parseTime(name, cell)
			}
		}
	}
	v := v1alpha1.Value{Content: cells[t.content]}
	if len(metadata) > 0 {
		v.Metadata = metadata.json()
	}
	return f.addMemory(m, v)
}

func namesTime(column string) bool {
	column = strings.ReplaceAll(column, " ", "_")
	return slices.ContainsFunc(timeMembers, func(name string) bool { return strings.EqualFold(name, column) })
}
