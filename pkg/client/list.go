package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

const (
	// A page is in memory at once. An object may have a megabyte, so the manager reads fewer.
	objectsPerList, objectsPerHostedList = 500, 16
	// deletionPoll is how often a delete looks whether its object is gone.
	deletionPoll = 100 * time.Millisecond
)

// An EntityInfo describes a Memories or a Transcript, without its content.
type EntityInfo struct {
	Kind v1alpha1.EntityKind `json:"kind"`
	// Ref has the entity's id.
	Ref      Ref               `json:"ref"`
	Labels   map[string]string `json:"labels,omitempty"`
	Settings v1alpha1.Settings `json:"settings,omitzero"`
	Size     Size              `json:"size"`
}

// List describes the entities of a kind that match a label selector, such as "user=zoe", in the order of their names.
// An empty selector matches all. It leaves out those that are being deleted.
func (c *Client) List(ctx context.Context, kind v1alpha1.EntityKind, namespace, selector string) ([]EntityInfo, error) {
	if err := checkKind(kind); err != nil {
		return nil, err
	}
	if _, err := parseSelector(namespace, selector); err != nil {
		return nil, err
	}
	var found []EntityInfo
	options := metav1.ListOptions{LabelSelector: selector}
	err := eachListed(ctx, c, namespace, kind.Resource(), options, func(head v1alpha1.Head) error {
		if state := head.GetState(); state != nil && head.GetDeletionTimestamp() == nil {
			found = append(found, EntityInfo{
				Kind: kind, Ref: Ref{Namespace: namespace, Name: head.GetName(), ID: state.ID},
				Labels: head.GetLabels(), Settings: head.GetSettings(), Size: sizeOf(head),
			})
		}
		return nil
	})
	return found, public(err)
}

func parseSelector(namespace, selector string) (labels.Selector, error) {
	if namespace == "" {
		return nil, invalid("namespace", "must not be empty")
	}
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, invalid("selector", "%v", err)
	}
	return parsed, nil
}

// eachListed visits the objects of a resource. It holds one page of them at a time.
func eachListed[T runtime.Object](
	ctx context.Context, c *Client, namespace, resource string, options metav1.ListOptions, visit func(T) error,
) error {
	if options.Limit = objectsPerList; c.host != nil {
		options.Limit = objectsPerHostedList
	}
	for {
		if err := c.checkOpen(); err != nil {
			return err
		}
		page, err := c.api.Get().Namespace(namespace).Resource(resource).
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx).Get()
		if err != nil {
			return err
		}
		err = meta.EachListItem(page, func(object runtime.Object) error { return visit(object.(T)) })
		if options.Continue = page.(metav1.ListInterface).GetContinue(); err != nil || options.Continue == "" {
			return err
		}
	}
}

// Delete deletes an entity, and returns once it is gone with its Pages and Records. If there is none, the error is
// [ErrNotFound]. If ref has an id, a namesake is [ErrBasisConflict]. Deletion protection gives [ErrForbidden].
func (c *Client) Delete(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) error {
	if err := errors.Join(c.checkOpen(), checkKind(kind), ref.check()); err != nil {
		return err
	}
	head, err := c.store.Head(ctx, ref.ofKind(kind))
	if err != nil {
		return public(err)
	}
	if id := head.GetState().ID; ref.ID != "" && ref.ID != id {
		return public(errNamesake(ref.ofKind(kind), id, ref.ID))
	}
	doomed := Object{Kind: string(kind), Name: ref.Name, UID: head.GetUID()}
	if err := c.remove(ctx, ref.Namespace, doomed); err != nil {
		return public(err)
	}
	return public(c.awaitRemoval(ctx, ref.Namespace, doomed))
}

// An Object names one of Mnemo's objects in a namespace.
type Object struct {
	Kind string    `json:"kind"`
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

var resources = map[string]string{
	"Memories": "memories", "Transcript": "transcripts", "View": "views", "Record": "records",
	"MemoryApply": "memoryapplies", "TranscriptAppend": "transcriptappends",
}

func (o Object) address(request *rest.Request, namespace string) *rest.Request {
	return request.Namespace(namespace).Resource(resources[o.Kind]).Name(o.Name)
}

// remove deletes exactly this object. It is no error if that is gone, or a namesake has replaced it.
func (c *Client) remove(ctx context.Context, namespace string, o Object) error {
	body := jsonBody(metav1.NewPreconditionDeleteOptions(string(o.UID)))
	err := o.address(c.api.Delete(), namespace).Body(body).Do(ctx).Error()
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return writes.Explain(err)
}

// awaitRemoval waits until the finalizers of a deleted object have let it go.
func (c *Client) awaitRemoval(ctx context.Context, namespace string, o Object) error {
	var current metav1.PartialObjectMetadata
	err := wait.PollUntilContextCancel(ctx, deletionPoll, true, func(ctx context.Context) (bool, error) {
		text, err := o.address(c.api.Get(), namespace).DoRaw(ctx)
		if err != nil {
			return true, ctrlclient.IgnoreNotFound(err)
		}
		err = json.Unmarshal(text, &current)
		return current.UID != o.UID, err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s %q is deleted, but still waits for its finalizers %q: %w",
			o.Kind, o.Name, current.Finalizers, ctx.Err())
	}
	return err
}
