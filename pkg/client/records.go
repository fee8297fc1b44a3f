package client

import (
	"context"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	recordsPerList = 500
	// maxChildQueries is where a walk turns to one list of the namespace, which the API server scans for each query anyway.
	maxChildQueries = 32
)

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
	record, err := records.Find(r.source(ctx), name)
	return record, public(err)
}

// Root returns the Record at the top of the tree that name is in. If an ancestor is missing, the error names it.
func (r *Records) Root(ctx context.Context, name string) (v1alpha1.Record, error) {
	record, err := records.Root(r.source(ctx), name)
	return record, public(err)
}

// Children lists the Records whose parent is name, oldest first.
func (r *Records) Children(ctx context.Context, name string) ([]v1alpha1.Record, error) {
	children, err := records.Children(r.source(ctx), name)
	return children, public(err)
}

// Descendants lists every Record below name. Each is followed by its own descendants, and siblings come oldest first.
func (r *Records) Descendants(ctx context.Context, name string) ([]v1alpha1.Record, error) {
	below, err := records.Descendants(r.source(ctx), name)
	return below, public(err)
}

// Export writes the whole tree that name is in as JSON, for [ReadRecordTree]. It writes nothing unless it could read all of it.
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
	var all []v1alpha1.Record
	for {
		if err := r.check(); err != nil {
			return nil, err
		}
		options.Limit = recordsPerList
		var page v1alpha1.RecordList
		err := r.client.api.Get().Namespace(r.namespace).Resource("records").
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx).Into(&page)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		if options.Continue = page.Continue; page.Continue == "" {
			return all, nil
		}
	}
}

// recordSource is the records.Source of one query.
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
	if err := s.records.check(); err != nil || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return record, false, err
	}
	err = s.records.client.api.Get().Namespace(s.records.namespace).Resource("records").Name(name).Do(s.ctx).Into(&record)
	if apierrors.IsNotFound(err) {
		return record, false, nil
	}
	record.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
	return record, err == nil, err
}

func (s *recordSource) Children(name string) ([]v1alpha1.Record, error) {
	if s.queries++; s.queries <= maxChildQueries {
		return s.records.list(s.ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.parent", name).String()})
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
