package archive_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// mirror keeps a copy of the keys from "b" to "c" of an archive, through Diff alone.
type mirror struct {
	pages   map[string]*archive.Node
	outline archive.Outline
	copied  map[string]string
	// loads and changes count the work of the last follow, which fails when it has done patience steps.
	loads, changes, patience int
}

var errImpatient = errors.New("out of patience")

func newMirror() *mirror {
	return &mirror{pages: map[string]*archive.Node{}, copied: map[string]string{}, patience: -1}
}

func (m *mirror) step() error {
	if m.patience--; m.patience == -1 {
		return errImpatient
	}
	return nil
}

func (m *mirror) fold(t *testing.T, root string, updates []journal.Entry) string {
	t.Helper()
	w := archive.Writer{
		Subject: v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: "a", ID: "0193a000-0000-7000-8000-000000000000"},
		Shape:   archive.Shape{LeafBytes: 256, RootBytes: 64, BufferBytes: 128, Fanout: 4},
		Save: func(page archive.Blob) (err error) {
			m.pages[page.Name], err = archive.Parse(page)
			return err
		},
	}
	root, err := w.Fold(t.Context(), m.tree(root), updates)
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func (m *mirror) tree(root string) archive.Tree {
	return archive.Tree{Root: root, Load: func(_ context.Context, name string) (*archive.Node, error) {
		m.loads++
		return m.pages[name], m.step()
	}}
}

func (m *mirror) follow(t *testing.T, root string, recent []journal.Entry) (err error) {
	t.Helper()
	m.loads, m.changes = 0, 0
	m.outline, err = m.tree(root).Diff(t.Context(), m.outline, "b", "c", journal.Latest(recent), func(changes []journal.Entry) error {
		if err := m.step(); err != nil {
			return err
		}
		for _, entry := range changes {
			if m.copied[entry.Key] == entry.Value {
				t.Fatalf("%v is no change", entry)
			}
			if m.copied[entry.Key] = entry.Value; entry.Value == "" {
				delete(m.copied, entry.Key)
			}
			m.changes++
		}
		return nil
	})
	m.patience = -1
	return err
}

func TestDiffLeadsFromAnyVersionToAnyOtherThroughFailures(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 2)), newMirror()
	type version struct {
		root   string
		recent []journal.Entry
		want   map[string]string
	}
	versions := []version{{}}
	now := version{want: map[string]string{}}
	for step := range 1500 {
		// Phases of growth and of shrinking split and drop Pages.
		removing := random.IntN(10) < 1+8*(step/250%2)
		for range random.IntN(12) {
			entry := journal.Entry{Key: fmt.Sprintf("%c%03d", "abbbc"[random.IntN(5)], random.IntN(300))}
			if !removing {
				entry.Value = fmt.Sprint(random.IntN(3))
			}
			if now.want[entry.Key] = entry.Value; removing || entry.Key[0] != 'b' {
				delete(now.want, entry.Key)
			}
			now.recent = append(now.recent, entry)
		}
		if random.IntN(2) == 0 {
			now.root, now.recent = m.fold(t, now.root, now.recent), nil
		}
		versions = append(versions, version{now.root, now.recent, maps.Clone(now.want)})
		target := versions[len(versions)-1]
		switch random.IntN(6) {
		case 0:
			continue
		case 1:
			target = versions[random.IntN(len(versions))]
		}
		if random.IntN(4) == 0 {
			m.patience = random.IntN(10)
		}
		err := m.follow(t, target.root, target.recent)
		if !errors.Is(err, errImpatient) && (err != nil || !maps.Equal(m.copied, target.want)) {
			t.Fatalf("step %d: %d entries for %d, %v", step, len(m.copied), len(target.want), err)
		}
	}
}

func TestDiffReadsOnlyPagesThatChanged(t *testing.T) {
	m := newMirror()
	var entries []journal.Entry
	for i := range 5000 {
		entries = append(entries, journal.Entry{Key: fmt.Sprintf("b%05d", i), Value: "0"})
	}
	root := m.fold(t, "", entries)
	if err := m.follow(t, root, nil); err != nil || m.changes != 5000 {
		t.Fatalf("at first: %d changes, %v", m.changes, err)
	}
	all := m.loads
	if err := m.follow(t, root, nil); err != nil || m.loads != 0 {
		t.Errorf("with no change: %d Pages read, %v", m.loads, err)
	}
	root = m.fold(t, m.fold(t, root, []journal.Entry{{Key: "b00100"}}), []journal.Entry{{Key: "b04000", Value: "1"}})
	if err := m.follow(t, root, nil); err != nil || m.changes != 2 || m.loads > all/20 {
		t.Errorf("after two folds: %d changes, %d of %d Pages read, %v", m.changes, m.loads, all, err)
	}
}
