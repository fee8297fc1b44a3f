package client

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// A View is a handle on one stored View. It holds no content, and is safe for concurrent use.
// After [ErrUncertain] it needs no reload: Include and Exclude can be repeated, and Apply names its basis.
type View struct {
	client          *Client
	namespace, name string
	uid             types.UID
}

// OpenView returns a handle on a View, at the cost of one GET. If there is none, the error is [ErrNotFound].
// The ID of a View's Ref is its metadata.uid.
func OpenView(ctx context.Context, c *Client, ref Ref) (*View, error) {
	if err := ref.check(); err != nil {
		return nil, err
	}
	v := &View{client: c, namespace: ref.Namespace, name: ref.Name, uid: types.UID(ref.ID)}
	stored, err := v.get(ctx)
	if err != nil {
		return nil, public(err)
	}
	v.uid = stored.UID
	return v, nil
}

// EnsureView is [OpenView] that first creates the View with spec, if there is none and ref has no id.
// It leaves the spec of an existing one alone, and is safe to repeat after any error.
func EnsureView(ctx context.Context, c *Client, ref Ref, spec v1alpha1.ViewSpec) (*View, error) {
	if v, err := OpenView(ctx, c, ref); !apierrors.IsNotFound(err) || ref.ID != "" {
		return v, err
	}
	// Encoding would replace invalid UTF-8 before the webhook could refuse it.
	if err := view.Validate(spec); err != nil {
		return nil, public(err)
	}
	fresh := inlineView(ref.Namespace, spec)
	fresh.APIVersion, fresh.Kind, fresh.Name = v1alpha1.GroupVersion.String(), "View", ref.Name
	c.label(fresh)
	err := c.api.Post().Namespace(ref.Namespace).Resource("views").Body(jsonBody(fresh)).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, public(writes.Explain(err))
	}
	return OpenView(ctx, c, ref)
}

// Ref names the View, with its uid.
func (v *View) Ref() Ref { return Ref{Namespace: v.namespace, Name: v.name, ID: string(v.uid)} }

func (v *View) get(ctx context.Context) (*v1alpha1.View, error) {
	if err := v.client.checkOpen(); err != nil {
		return nil, err
	}
	var stored v1alpha1.View
	err := v.client.api.Get().Namespace(v.namespace).Resource("views").Name(v.name).Do(ctx).Into(&stored)
	if err != nil {
		return nil, err
	}
	if v.uid != "" && stored.UID != v.uid {
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "",
			"View %q has the uid %s, not %s: it is another View of the same name", v.name, stored.UID, v.uid)
	}
	return &stored, nil
}

// Capture reads the View's entries from its sources now, whatever its mode. See [Client.Capture].
// A missing member or source is [ErrTargetNotFound], and a namesake of a pinned source [ErrBasisConflict].
func (v *View) Capture(ctx context.Context) (Capture, error) { return v.captureAt(ctx, nil) }

// CaptureAt is Capture that gives [ErrBasisConflict], never newer content, if anything has changed since basis.
func (v *View) CaptureAt(ctx context.Context, basis ViewBasis) (Capture, error) {
	return v.captureAt(ctx, &basis)
}

func (v *View) captureAt(ctx context.Context, basis *ViewBasis) (Capture, error) {
	stored, err := v.get(ctx)
	if err != nil {
		return Capture{}, public(err)
	}
	return v.client.capture(ctx, stored, view.Options{Expected: basis})
}

// Published returns the capture in the View's status, which may trail the sources and needs only get on the View.
// Until the manager has seen the current spec, or while a restored View waits for its sources, the error is [ErrBusy].
// For a View without a capture it is what the Ready condition says. What a Once View has lost is marked as Erased.
func (v *View) Published(ctx context.Context) (Capture, error) {
	stored, err := v.get(ctx)
	if err != nil {
		return Capture{}, public(err)
	}
	ready := meta.FindStatusCondition(stored.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || stored.Status.ObservedGeneration != stored.Generation:
		return Capture{}, refuse(v1alpha1.ReasonBusy, "",
			"the manager has not captured View %q at its current spec yet; try again", v.name)
	case len(stored.Status.Awaited) > 0:
		return Capture{}, refuse(v1alpha1.ReasonBusy, "", "View %q is not Ready: %s", v.name, ready.Message)
	case stored.Status.Basis == nil:
		return Capture{}, refuse(v1alpha1.Reason(ready.Reason), "", "View %q is not Ready: %s", v.name, ready.Message)
	}
	return DecodeCapture(stored.Status.Capture)
}

// An Index describes a View's members without their values.
type Index struct {
	Basis   ViewBasis    `json:"basis"`
	Members []IndexEntry `json:"members"`
}

// An IndexEntry describes one entry of a source.
type IndexEntry struct {
	Member
	// Summary is a message's role, what a [Source] says, and otherwise empty.
	Summary string `json:"summary,omitempty"`
	// Missing marks a member that its source does not have, and that fails a capture until it is taken out.
	Missing bool `json:"missing,omitempty"`
}

// Index returns the current basis and the members. It reads no other entry.
func (v *View) Index(ctx context.Context) (Index, error) {
	var index Index
	err := v.read(ctx, func(stored *v1alpha1.View, sources []view.Source) error {
		index = Index{Basis: view.CurrentBasis(stored, sources)}
		scopes := view.Scopes(stored.Spec, sources)
		for _, m := range stored.Spec.Members {
			item, err := scopes[m.Source].Read(m.Key)
			if err != nil && !refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
				return err
			}
			index.Members = append(index.Members, IndexEntry{Member: m, Summary: item.Describe(), Missing: err != nil})
		}
		return nil
	})
	if err != nil {
		return Index{}, err
	}
	return index, nil
}

// List describes every entry in the scope of one source, in order: what [View.Apply] can choose from.
// If anything has changed since basis, the error is [ErrBasisConflict].
func (v *View) List(ctx context.Context, basis ViewBasis, source string) ([]IndexEntry, error) {
	var items []view.Item
	err := v.read(ctx, func(stored *v1alpha1.View, sources []view.Source) (err error) {
		scope := view.Scopes(stored.Spec, sources)[source]
		if scope == nil {
			return refusal.Invalid("source", "%q is not a name in spec.sources", source)
		}
		if err = view.CheckBasis(basis, view.CurrentBasis(stored, sources)); err == nil {
			items, err = scope.Items()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	entries := make([]IndexEntry, len(items))
	for i, item := range items {
		entries[i] = IndexEntry{Member: Member{Source: source, Key: item.Key}, Summary: item.Describe()}
	}
	return entries, nil
}

func (v *View) read(ctx context.Context, read func(*v1alpha1.View, []view.Source) error) error {
	stored, err := v.get(ctx)
	if err == nil {
		err = v.client.capturer.Read(ctx, stored, func(sources []view.Source) error { return read(stored, sources) })
	}
	return public(err)
}

// A Source is your own data as a source of Views. A spec names it under external, and [Client.WithSource] supplies it.
// Mnemo checks its version before and after each use, so the methods need no lock between them.
type Source interface {
	// Version returns an id that tells the source from a namesake, and a number that changes whenever its content does.
	Version(ctx context.Context) (id string, version int64, err error)
	// Keys lists every entry's key, oldest first. It is called only for a select or [View.List].
	Keys(ctx context.Context) ([]string, error)
	// Read returns one entry.
	Read(ctx context.Context, key string) (entry SourceEntry, found bool, err error)
}

// A SourceEntry is one entry of a [Source].
type SourceEntry struct {
	// Content must be valid UTF-8 and not blank.
	Content string
	// Metadata is optional JSON, which where can test.
	Metadata json.RawMessage
	// Summary describes the entry in an [Index].
	Summary string
}

// WithSource returns a Client whose Views find source under this name.
func (c *Client) WithSource(name string, source Source) *Client {
	with := *c
	with.capturer = c.capturer.With(name, adapter{source})
	return &with
}

// adapter checks and copies what a Source returns.
type adapter struct{ Source }

func (a adapter) Read(ctx context.Context, key string) (view.Item, bool, error) {
	entry, found, err := a.Source.Read(ctx, key)
	if err != nil || !found {
		return view.Item{}, false, err
	}
	checked, err := value.New(entry.Content, entry.Metadata)
	if err != nil {
		return view.Item{}, false, fmt.Errorf("the entry %q of an external source: %w", key, err)
	}
	return view.Item{Key: key, Summary: entry.Summary, Value: checked}, true, nil
}
