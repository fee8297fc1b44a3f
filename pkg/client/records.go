package client

import (
	"context"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	// maxChildQueries is how often a walk asks for one Record's children, before it lists the whole namespace instead.
	// The API server scans the namespace for each such query anyway.
	maxChildQueries = 32
)

var recordKind = v1alpha1.GroupVersion.WithKind("Record")

// Records queries the trees that the Records of one namespace form. It only reads, and is safe for concurrent use.
// A name that has no Record is [ErrTargetNotFound].
type Records struct {
	client    *Client
	namespace string
}

// Records returns the queries for a namespace.
func (c *Client) Records(namespace string) *Records { return &Records{client: c, namespace: namespace} }

// Get reads one Record.
func (r *Records) Get(ctx context.Context, name string) (v1alpha1.Record, error) {
	return publicResult(records.Find(r.source(ctx), name))
}

// Root returns the Record at the top of the tree that name is in. If an ancestor is missing, the error names it.
func (r *Records) Root(ctx context.Context, name string) (v1alpha1.Record, error) {
	return publicResult(records.Root(r.source(ctx), name))
}

// Children lists the Records whose parent is name, oldest first.
func (r *Records) Children(ctx context.Context, name string) ([]v1alpha1.Record, error) {
	return publicResult(records.Children(r.source(ctx), name))
}

// Descendants lists every Record below name. Each is followed by its own descendants, and siblings come oldest first.
func (r *Records) Descendants(ctx context.Context, name string) ([]v1alpha1.Record, error) {
	return publicResult(records.Descendants(r.source(ctx), name))
}

// Export writes the whole tree that name is in as JSON, for [ReadRecordTree].
// It writes nothing unless it could read all of it.
func (r *Records) Export(ctx context.Context, name string, w io.Writer) error {
	text, err := records.Export(r.source(ctx), name)
	if err == nil {
		_, err = w.Write(text)
	}
	return public(err)
}

func (r *Records) check() error {
	if r.namespace == "" {
		return refusal.Invalid("namespace", "is required")
	}
	return r.client.checkOpen()
}

func (r *Records) list(ctx context.Context, options metav1.ListOptions) ([]v1alpha1.Record, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	var all []v1alpha1.Record
	keep := func(record *v1alpha1.Record) error {
		all = append(all, *record)
		return nil
	}
	err := eachListed(ctx, r.client, r.namespace, "records", options, keep)
	return all, err
}

// recordSource is the records.Finder of one query.
type recordSource struct {
	ctx     context.Context
	records *Records
	queries int
	// byParent is nil until the walk has made maxChildQueries.
	byParent map[string][]v1alpha1.Record
}

func (r *Records) source(ctx context.Context) *recordSource {
	return &recordSource{ctx: ctx, records: r}
}

func (s *recordSource) Get(name string) (record v1alpha1.Record, found bool, err error) {
	if err := s.records.check(); err != nil {
		return record, false, err
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return record, false, nil // No Record can have this name.
	}
	request := s.records.client.api.Get().Namespace(s.records.namespace).Resource("records").Name(name)
	err = request.Do(s.ctx).Into(&record)
	if apierrors.IsNotFound(err) {
		return record, false, nil
	}
	record.SetGroupVersionKind(recordKind)
	return record, err == nil, err
}

func (s *recordSource) Children(name string) ([]v1alpha1.Record, error) {
	s.queries++
	if s.queries <= maxChildQueries {
		selector := fields.OneTermEqualSelector("spec.parent", name)
		return s.records.list(s.ctx, metav1.ListOptions{FieldSelector: selector.String()})
	}
	if s.byParent == nil {
		all, err := s.records.list(s.ctx, metav1.ListOptions{FieldSelector: "spec.parent!="})
		if err != nil {
			return nil, err
		}
		s.byParent = map[string][]v1alpha1.Record{}
		for _, record := range all {
			s.byParent[record.Spec.Parent] = append(s.byParent[record.Spec.Parent], record)
		}
	}
	return s.byParent[name], nil
}

// A RecordTree answers the queries of [Records] from an export, with no cluster. It cannot be changed,
// and is safe for concurrent use.
type RecordTree struct {
	forest *records.Forest
}

// ReadRecordTree reads and checks what [Records.Export] wrote, or what `kubectl get records -o json` prints.
// A malformed or repeated Record, a missing parent and a cycle are [ErrInvalid].
func ReadRecordTree(r io.Reader) (*RecordTree, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	forest, err := records.ParseExport(text)
	if err != nil {
		return nil, public(err)
	}
	return &RecordTree{forest}, nil
}

// Roots lists the Records that have no parent, oldest first. An export has one.
func (t *RecordTree) Roots() []v1alpha1.Record {
	roots, _ := t.forest.Children("") // a Forest cannot fail
	slices.SortFunc(roots, records.Compare)
	return roots
}

// Get is like [Records.Get].
func (t *RecordTree) Get(name string) (v1alpha1.Record, error) {
	return publicResult(records.Find(t.forest, name))
}

// Root is like [Records.Root].
func (t *RecordTree) Root(name string) (v1alpha1.Record, error) {
	return publicResult(records.Root(t.forest, name))
}

// Children is like [Records.Children].
func (t *RecordTree) Children(name string) ([]v1alpha1.Record, error) {
	return publicResult(records.Children(t.forest, name))
}

// Descendants is like [Records.Descendants].
func (t *RecordTree) Descendants(name string) ([]v1alpha1.Record, error) {
	return publicResult(records.Descendants(t.forest, name))
}

// History reads the Records that the entity retains, oldest first. It sees the caller's own writes:
// a commit whose Record is not stored yet is shown by the Record that it will get.
func (e *entity) History(ctx context.Context) ([]v1alpha1.Record, error) {
	return e.history(ctx, "")
}

// history is History, for just one item unless its id is empty.
func (e *entity) history(ctx context.Context, item string) ([]v1alpha1.Record, error) {
	head, err := e.head(ctx)
	if err != nil {
		return nil, public(err)
	}
	return publicResult(e.historyOf(ctx, head, item))
}

func (e *entity) historyOf(ctx context.Context, head v1alpha1.Head, item string) ([]v1alpha1.Record, error) {
	narrow := func(all ...v1alpha1.Record) []v1alpha1.Record {
		if item == "" {
			return all
		}
		return records.OfItem(all, item)
	}
	var stored []v1alpha1.Record
	gathered := tally{host: e.client.host}
	owned := metav1.ListOptions{LabelSelector: v1alpha1.LabelOwner + "=" + naming.Owner(e.recordSubject())}
	err := eachListed(ctx, e.client, e.ref.Namespace, "records", owned, func(record *v1alpha1.Record) error {
		kept := narrow(*record)
		if stored = append(stored, kept...); len(kept) == 0 {
			return nil
		}
		return gathered.add(records.Size(kept[0].Spec), "name one memory, or use kubectl mnemo history")
	})
	if err != nil {
		return nil, err
	}
	history, err := records.History(head, stored)
	return narrow(history...), err
}

// RecordName is the name that the Record of the commit which reached this sequence has, or will have.
func (e *entity) RecordName(sequence int64) string {
	return naming.RecordName(e.recordSubject(), sequence)
}

func (e *entity) recordSubject() v1alpha1.Subject {
	return v1alpha1.Subject{Kind: e.ref.Kind, Name: e.ref.Name, ID: e.id}
}

// ItemHistory is History for the item with this id, which may be deleted. Each Record lists only that item's change.
func (m *Memories[M]) ItemHistory(ctx context.Context, id string) ([]v1alpha1.Record, error) {
	if err := naming.CheckID("memoryId", id); err != nil {
		return nil, public(err)
	}
	return m.history(ctx, id)
}

// KeyHistory is [Memories.ItemHistory] for every item that has had this key.
func (m *Memories[M]) KeyHistory(ctx context.Context, key string) ([]v1alpha1.Record, error) {
	if err := value.CheckName("key", key); err != nil {
		return nil, public(err)
	}
	return m.ItemHistory(ctx, memories.KeyID(m.id, key))
}
