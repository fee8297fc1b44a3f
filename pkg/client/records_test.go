package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// recording is a namespace with the Memories alice, in a window of the context run-7.
type recording struct {
	*testing.T
	namespace   string
	client      *client.Client
	closeWindow func()
	alice       *client.Memories[any]
}

func newRecording(t *testing.T, history *v1alpha1.History) *recording {
	t.Helper()
	t.Parallel()
	r := &recording{T: t, namespace: env.Namespace(t)}
	c, err := client.New(env.Config())
	if err == nil {
		r.client, r.closeWindow = c.Window("run-7")
		spec := v1alpha1.MemoriesSpec{Settings: v1alpha1.Settings{History: history}}
		r.alice, err = client.EnsureMemories[any](t.Context(), r.client, client.Ref{Namespace: r.namespace, Name: "alice"}, spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *recording) one(record v1alpha1.Record, err error) v1alpha1.Record {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return record
}

func (r *recording) all(list []v1alpha1.Record, err error) []v1alpha1.Record {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return list
}

// commit applies changes below a parent, and returns the name of the commit's Record.
func (r *recording) commit(parent string, changes ...client.Change[any]) string {
	r.Helper()
	applied, err := r.alice.Apply(r.Context(), changes, client.WithOrigin(client.Origin{Parent: parent}))
	if err != nil {
		r.Fatal(err)
	}
	return r.alice.RecordName(applied.After.Sequence)
}

// awaitStored waits until the namespace holds exactly these Records.
func (r *recording) awaitStored(names ...string) {
	r.Helper()
	slices.Sort(names)
	testenv.Eventually(r, func() error {
		var list v1alpha1.RecordList
		if err := env.Client.List(r.Context(), &list, ctrlclient.InNamespace(r.namespace)); err != nil || slices.Equal(recordNames(list.Items), names) {
			return err
		}
		return fmt.Errorf("the Records are %q, want %q", recordNames(list.Items), names)
	})
}

func recordNames(list []v1alpha1.Record) (names []string) {
	for _, record := range list {
		names = append(names, record.Name)
	}
	return names
}

func keyed(action client.Action, key, content string) client.Change[any] {
	return client.Change[any]{Action: action, Key: key, Value: client.Value[any]{Content: content}}
}

func TestARecorderKeepsItsOwnClockAndEveryCallMayBeRepeated(t *testing.T) {
	r, ctx := newRecording(t, nil), t.Context()
	const data = `{"n": 12345678901234567890, "gone": null, "zero": -0}`
	began := time.Date(2001, 2, 3, 4, 5, 6, 7000, time.UTC)
	now := began
	recorder := r.client.Recorder(r.namespace, func() time.Time { return now })
	root := r.one(recorder.Root(ctx, client.Step{Title: "run"}))
	if _, err := recorder.End(ctx, root.Name); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("an end without a start: %v", err)
	}
	var call v1alpha1.Record
	for range 2 {
		r.one(recorder.Add(ctx, root.Name, client.Step{Name: "call", Title: "model"}))
		r.one(recorder.Start(ctx, "call"))
		now = now.Add(time.Minute)
		r.one(recorder.Update(ctx, client.Step{Name: "call", Title: "answered", JSON: []byte(data)}))
		call = r.one(recorder.End(ctx, "call"))
	}
	if c := call.Spec.Custom; c.Title != "answered" || c.JSON != data || !c.Start.Time.Equal(began) || c.End.Sub(began) != time.Minute {
		t.Errorf("the step is %+v", c)
	}
	if spec := call.Spec; spec.Parent != root.Name || spec.Origin.ContextID != "run-7" || spec.User == "" || !spec.Time.After(now) {
		t.Errorf("the Record is %+v", spec)
	}

	if _, err := recorder.Root(ctx, client.Step{Name: "call"}); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("a name taken in another place: %v", err)
	}
	if _, err := recorder.Add(ctx, "nobody", client.Step{}); !errors.Is(err, client.ErrTargetNotFound) {
		t.Errorf("a missing parent: %v", err)
	}
	if _, err := recorder.Add(ctx, root.Name, client.Step{JSON: []byte("\"\xff\"")}); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("invalid UTF-8: %v", err)
	}
	r.closeWindow()
	if _, err := recorder.Add(ctx, root.Name, client.Step{}); !errors.Is(err, client.ErrClosed) {
		t.Errorf("after the window: %v", err)
	}
	r.awaitStored(root.Name, "call")
}

func TestATreeGivesTheSameAnswersInTheClusterAndOffline(t *testing.T) {
	r, ctx := newRecording(t, nil), t.Context()
	recorder, queries := r.client.Recorder(r.namespace, nil), r.client.Records(r.namespace)
	r.one(recorder.Root(ctx, client.Step{Name: "run"}))
	r.one(recorder.Root(ctx, client.Step{Name: "unrelated"}))
	var calls []string
	for range 40 {
		calls = append(calls, r.one(recorder.Add(ctx, "run", client.Step{})).Name)
	}
	commit := r.commit(calls[38], keyed(v1alpha1.ActionCreate, "a", "one"))
	r.one(recorder.Add(ctx, commit, client.Step{Name: "review"}))
	want := slices.Insert(slices.Clone(calls), 39, commit, "review")
	r.awaitStored(append([]string{"run", "unrelated"}, want...)...)

	var export bytes.Buffer
	if err := queries.Export(ctx, "review", &export); err != nil {
		t.Fatal(err)
	}
	tree, err := client.ReadRecordTree(bytes.NewReader(export.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	tree.Roots()[0].Spec.Custom.Title = "changed by a caller"
	for name, test := range map[string]struct {
		live, offline []v1alpha1.Record
		want          []string
	}{
		"children":    {r.all(queries.Children(ctx, "run")), r.all(tree.Children("run")), calls},
		"descendants": {r.all(queries.Descendants(ctx, "run")), r.all(tree.Descendants("run")), want},
		"root":        {[]v1alpha1.Record{r.one(queries.Root(ctx, "review"))}, tree.Roots(), []string{"run"}},
	} {
		same := slices.EqualFunc(test.live, test.offline, func(a, b v1alpha1.Record) bool { return equality.Semantic.DeepEqual(a.Spec, b.Spec) })
		if !slices.Equal(recordNames(test.live), test.want) || !same {
			t.Errorf("%s: %q in the cluster and %q offline, want %q with equal specs", name, recordNames(test.live), recordNames(test.offline), test.want)
		}
	}

	kubectl := env.Kubectl(t, r.namespace)
	if dump, err := client.ReadRecordTree(strings.NewReader(kubectl.Run("get", "records", "-o", "json"))); err != nil || len(dump.Roots()) != 2 {
		t.Errorf("reading kubectl's output: %v", err)
	}
	kubectl.Run("delete", "record", "run")
	export.Reset()
	if err := queries.Export(ctx, "review", &export); !errors.Is(err, client.ErrTargetNotFound) || !strings.Contains(err.Error(), `"run"`) || export.Len() > 0 {
		t.Errorf("exporting a tree without its root gave %v and %d bytes", err, export.Len())
	}
}

func TestPruningKeepsTheAncestorsOfARetainedRecord(t *testing.T) {
	r, ctx := newRecording(t, &v1alpha1.History{Limit: new(int32(1))}), t.Context()
	create := func(parent, key string) string { return r.commit(parent, keyed(v1alpha1.ActionCreate, key, "text")) }
	grandparent := create("", "a")
	r.one(r.client.Recorder(r.namespace, nil).Add(ctx, r.alice.RecordName(2), client.Step{Name: "review"}))
	parent := create(grandparent, "b")
	create(create("", "c"), "d")
	// A delete is folded at once, and only folded commits are pruned.
	last := r.commit("", client.Change[any]{Action: v1alpha1.ActionDelete, Key: "a"})
	r.awaitStored(grandparent, parent, "review", last)
	if root := r.one(r.client.Records(r.namespace).Root(ctx, "review")); root.Name != grandparent {
		t.Errorf("the root is %q", root.Name)
	}
	testenv.Eventually(t, func() error {
		if change := r.one(r.client.Records(r.namespace).Get(ctx, grandparent)).Spec.Changes[0]; change.Content != "" {
			return fmt.Errorf("a spared Record keeps deleted text: %+v", change)
		}
		return nil
	})

	env.Kubectl(t, r.namespace).Run("delete", "record", "review")
	r.awaitStored(r.commit("", client.Change[any]{Action: v1alpha1.ActionDelete, Key: "b"}))
}

func TestHistoryShowsACallersOwnWritesAndNoDeletedText(t *testing.T) {
	r, ctx := newRecording(t, nil), t.Context()
	show := func(history []v1alpha1.Record) (lines []string) {
		for _, record := range history {
			for _, change := range record.Spec.Changes {
				lines = append(lines, fmt.Sprintf("%d %s %s=%s", record.Spec.Sequence, change.Action, change.Key, change.Content))
			}
		}
		return lines
	}
	r.commit("", keyed(v1alpha1.ActionCreate, "a", "one"), keyed(v1alpha1.ActionCreate, "b", "two"))
	r.commit("", keyed(v1alpha1.ActionUpdate, "b", "deux"))
	if got := show(r.all(r.alice.KeyHistory(ctx, "b"))); !slices.Equal(got, []string{"2 create b=two", "3 update b=deux"}) {
		t.Errorf("the item's history is %q", got)
	}
	r.commit("", client.Change[any]{Action: v1alpha1.ActionDelete, Key: "b"})
	r.commit("", keyed(v1alpha1.ActionCreate, "b", "anew"))
	want := []string{"2 create a=one", "2 create b=", "3 update b=", "4 delete b=", "5 create b=anew"}
	if got := show(r.all(r.alice.History(ctx))); !slices.Equal(got, want) {
		t.Errorf("the history is %q", got)
	}
}
