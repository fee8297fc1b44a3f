package records_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// exportOf makes an export of Custom Records from words such as child<parent.
func exportOf(words string) string {
	var items []string
	for word := range strings.FieldsSeq(words) {
		name, parent, _ := strings.Cut(word, "<")
		items = append(items, fmt.Sprintf(`{"apiVersion":"mnemo.dev/v1alpha1","kind":"Record","metadata":{"name":%q},"spec":{"type":"Custom","parent":%q}}`, name, parent))
	}
	return `{"kind":"List","items":[` + strings.Join(items, ",") + `]}`
}

func namesOf(list []v1alpha1.Record) string {
	var names []string
	for _, record := range list {
		names = append(names, record.Name)
	}
	return strings.Join(names, " ")
}

func TestAnExportInAnyOrderGivesTheSameTree(t *testing.T) {
	forest, err := records.ParseExport([]byte(exportOf("d<b c<a other e<d b<a a")))
	if err != nil {
		t.Fatal(err)
	}
	if below, err := records.Descendants(forest, "a"); namesOf(below) != "b d e c" {
		t.Errorf("descendants: %q, %v", namesOf(below), err)
	}
	if root, err := records.Root(forest, "e"); root.Name != "a" {
		t.Errorf("root: %q, %v", root.Name, err)
	}
	if _, err := records.Children(forest, "nobody"); !refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
		t.Errorf("children of a missing Record: %v", err)
	}
	text, err := records.Export(forest, "d")
	var list v1alpha1.RecordList
	if err != nil || json.Unmarshal(text, &list) != nil || namesOf(list.Items) != "a b d e c" {
		t.Errorf("export: %s, %v", text, err)
	}
}

func TestABrokenExportIsRefusedWithTheCause(t *testing.T) {
	whole := exportOf("a b<a")
	for text, want := range map[string]string{
		"":                        "not a list of Records",
		whole[:len(whole)-2]:      "not a list of Records",
		whole + whole:             "not a list of Records",
		exportOf(""):              "at least one item",
		exportOf("a b<gone"):      `items[1].spec.parent: no Record "gone"`,
		exportOf("a b<c c<b d<c"): "its own ancestor",
		exportOf("a b<a b<a"):     "items[2].metadata.name",
		strings.Replace(whole, `"Record"`, `"Page"`, 1):            "items[0]: is not a Record",
		strings.Replace(whole, "Custom", "MemoriesChanged", 1):     "items[0].spec: does not have the fields",
		strings.Replace(whole, `"type"`, `"time":"now","type"`, 1): "items[0]: is not a Record",
	} {
		if _, err := records.ParseExport([]byte(text)); !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// ring is a Source in which a and b are each other's parent, as two commits can be.
type ring struct{}

func (ring) Get(name string) (v1alpha1.Record, bool, error) {
	other := map[string]string{"a": "b", "b": "a"}
	return v1alpha1.Record{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.RecordSpec{Parent: other[name]}}, true, nil
}

func (r ring) Children(name string) ([]v1alpha1.Record, error) {
	record, _, _ := r.Get(name)
	child, _, err := r.Get(record.Spec.Parent)
	return []v1alpha1.Record{child}, err
}

func TestWalksEndOnACycle(t *testing.T) {
	_, up := records.Root(ring{}, "a")
	_, down := records.Descendants(ring{}, "a")
	if !refusal.Is(up, v1alpha1.ReasonInvalid) || !refusal.Is(down, v1alpha1.ReasonInvalid) {
		t.Errorf("got %v and %v, want two refusals", up, down)
	}
}

func TestPruningSparesExactlyTheAncestorsOfWhatStays(t *testing.T) {
	subject := v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: "alice", ID: "id"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		const commits = 12
		anyCommit := func() string { return naming.RecordName(subject, 1+random.Int64N(commits)) }
		var names []string
		for sequence := range int64(commits) {
			names = append(names, naming.RecordName(subject, sequence+1))
		}
		surplus := names[:random.IntN(commits+1)]
		parents := map[string]string{}
		var children []metav1.PartialObjectMetadata
		for _, name := range append(slices.Clone(names), "custom") {
			if random.IntN(2) == 0 {
				parents[name] = anyCommit()
				children = append(children, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: records.Relabel(&v1alpha1.Record{Spec: v1alpha1.RecordSpec{Parent: parents[name]}}).Labels}})
			}
		}
		parents["unrecorded"] = anyCommit()

		want := slices.Clone(surplus)
		for before := -1; before != len(want); {
			before = len(want)
			for child, parent := range parents {
				if !slices.Contains(want, child) {
					want = slices.DeleteFunc(want, func(name string) bool { return name == parent })
				}
			}
		}
		journal := []v1alpha1.Commit{{}, {Origin: &v1alpha1.Origin{Parent: parents["unrecorded"]}}}
		var sequences []int64
		for i := range surplus {
			sequences = append(sequences, int64(i+1))
		}
		var got []string
		for _, sequence := range records.WithoutAncestors(subject, sequences, children, journal) {
			got = append(got, naming.RecordName(subject, sequence))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("with parents %v: pruned %v, want %v", parents, got, want)
		}
	}
}
