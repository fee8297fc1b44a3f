package client

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// A Recorder builds a host's call tree from Custom Records. It is safe for concurrent use.
// A commit joins the tree when its [Origin] names one of them as its parent.
//
// Every call may be repeated, also after [ErrUncertain], as long as each new [Step] has a Name.
type Recorder struct {
	records *Records
	now     func() time.Time
}

// A Step is what a Custom Record says.
type Step struct {
	// Name is the new Record's. By default one is generated.
	Name string
	// Title says what the step is, in at most 253 bytes.
	Title string
	// JSON is any JSON value of at most 256 KiB, and is kept exactly.
	JSON json.RawMessage
}

// Recorder returns a Recorder for a namespace. It takes starts and ends from now, or from [time.Now] if that is nil.
// In a [Client.Window], its Records carry the window's contextId.
func (c *Client) Recorder(namespace string, now func() time.Time) *Recorder {
	if now == nil {
		now = time.Now
	}
	return &Recorder{records: c.Records(namespace), now: now}
}

// Root starts a tree. If the step's Name is already a root of this context, it returns that Record as it is.
func (r *Recorder) Root(ctx context.Context, step Step) (v1alpha1.Record, error) {
	return publicResult(r.create(ctx, "", step))
}

// Add creates a Record below parent. If the step's Name is already there, it returns that Record as it is.
func (r *Recorder) Add(ctx context.Context, parent string, step Step) (v1alpha1.Record, error) {
	if parent == "" {
		return v1alpha1.Record{}, invalid("parent", "is required; Root starts a tree")
	}
	return publicResult(r.create(ctx, parent, step))
}

// Update replaces the title and JSON of the Record that the step names.
func (r *Recorder) Update(ctx context.Context, step Step) (v1alpha1.Record, error) {
	text := value.Armor(string(step.JSON))
	return r.amend(ctx, step.Name, func(c *v1alpha1.Custom) { c.Title, c.JSON = step.Title, text })
}

// Start notes the time at which a step begins. A step that has begun keeps its time.
func (r *Recorder) Start(ctx context.Context, name string) (v1alpha1.Record, error) {
	now := r.timestamp()
	return r.amend(ctx, name, func(c *v1alpha1.Custom) { c.Start = cmp.Or(c.Start, now) })
}

// End notes the time at which a step that has begun is over. A step that is over keeps its time.
func (r *Recorder) End(ctx context.Context, name string) (v1alpha1.Record, error) {
	now := r.timestamp()
	return r.amend(ctx, name, func(c *v1alpha1.Custom) { c.End = cmp.Or(c.End, now) })
}

func (r *Recorder) timestamp() *metav1.MicroTime {
	return new(metav1.NewMicroTime(r.now().Truncate(time.Microsecond)))
}

func (r *Recorder) create(ctx context.Context, parent string, step Step) (v1alpha1.Record, error) {
	if err := r.records.check(); err != nil {
		return v1alpha1.Record{}, err
	}
	custom := &v1alpha1.Custom{Title: step.Title, JSON: value.Armor(string(step.JSON))}
	record := v1alpha1.Record{
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(step.Name, uuid.NewString())},
		Spec:       v1alpha1.RecordSpec{Type: v1alpha1.RecordCustom, Parent: parent, Custom: custom},
	}
	if w := r.records.client.window; w != nil {
		record.Spec.Origin = &v1alpha1.Origin{ContextID: w.contextID}
	}
	r.records.client.label(&record)
	created, err := r.send(ctx, r.records.client.api.Post(), record)
	if !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	existing, err := records.Find(r.records.source(ctx), record.Name)
	same := existing.Spec.Parent == parent && equality.Semantic.DeepEqual(existing.Spec.Origin, record.Spec.Origin)
	if err == nil && !same {
		return v1alpha1.Record{}, refusal.Invalid("name",
			"%q is a Record with another parent or context; choose another name", record.Name)
	}
	return existing, err
}

func (r *Recorder) amend(ctx context.Context, name string, change func(*v1alpha1.Custom)) (v1alpha1.Record, error) {
	for {
		record, err := r.records.Get(ctx, name)
		if err != nil {
			return record, err
		}
		if record.Spec.Type != v1alpha1.RecordCustom {
			return v1alpha1.Record{}, invalid("name",
				"%q is the Record of a commit; only a Custom one can be changed", name)
		}
		record.Spec.Custom = cmp.Or(record.Spec.Custom, &v1alpha1.Custom{})
		change(record.Spec.Custom)
		record, err = r.send(ctx, r.records.client.api.Put().Name(name), record)
		if !apierrors.IsConflict(err) {
			return record, public(err)
		}
	}
}

func (r *Recorder) send(ctx context.Context, request *rest.Request, record v1alpha1.Record) (v1alpha1.Record, error) {
	// Encoding would replace invalid UTF-8 before the webhook could refuse it.
	if err := records.CheckCustom(&record); err != nil {
		return v1alpha1.Record{}, err
	}
	record.SetGroupVersionKind(recordKind)
	request.Namespace(r.records.namespace).Resource("records").MaxRetries(0).Body(jsonBody(record))
	var stored v1alpha1.Record
	if err := request.Do(ctx).Into(&stored); err != nil {
		return v1alpha1.Record{}, writes.Classify(err)
	}
	stored.SetGroupVersionKind(recordKind)
	return stored, nil
}
