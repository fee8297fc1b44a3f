package load

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// tenant is a namespace with connections of its own.
type tenant struct {
	namespace string
	client    *mnemo.Client
	// store sends each request once, where a client would resend it after Busy.
	store *storage.Store
	api   rest.Interface
}

func (c cluster) newTenant(t *testing.T) tenant {
	t.Helper()
	client, err := mnemo.New(c.Config())
	must(t, err)
	api := testenv.API(t, c.Config())
	return tenant{c.Namespace(t), client, storage.New(api, 1), api}
}

func (n tenant) ref(name string) mnemo.Ref { return mnemo.Ref{Namespace: n.namespace, Name: name} }

// prose is about size bytes of ordinary words, among them "valve".
func prose(size int) string {
	const sentence = "The valve on the upper shelf needs a new brass seal. "
	return strings.Repeat(sentence, size/len(sentence)+1)[:size]
}

// fill restores a Memories whose items all have this content.
func (n tenant) fill(t *testing.T, name string, items int, content string) {
	t.Helper()
	var export bytes.Buffer
	w := backup.NewWriter(&export, backup.Header{
		Version: 2, Kind: v1alpha1.KindMemories, ID: uuid.NewString(), Contract: new(contract.BuiltIn().Pin()), Sequence: int64(items),
	})
	now := time.Now().Truncate(time.Second)
	for i := range int64(items) {
		id := uuid.Must(uuid.NewV7()).String()
		must(t, w.Item(memories.Item{ID: id, Value: value.Value{Content: content}, CreatedSequence: i + 1, CreatedAt: now}))
	}
	_, err := w.Close()
	must(t, err)
	_, err = n.client.Restore(t.Context(), n.ref(name), &export)
	must(t, err)
}

// selecting is a spec that names a Memories this many times, each with the same select.
func selecting(name string, times int, rule v1alpha1.Select) v1alpha1.ViewSpec {
	var spec v1alpha1.ViewSpec
	for i := range times {
		spec.Sources = append(spec.Sources, v1alpha1.ViewSource{
			Name: fmt.Sprint("s", i), Memories: &v1alpha1.SourceReference{Name: name}, Select: &rule,
		})
	}
	return spec
}

// createView stores a View, or for the mode Inline returns its capture.
func (n tenant) createView(ctx context.Context, mode v1alpha1.ViewMode, spec v1alpha1.ViewSpec) (v1alpha1.View, error) {
	spec.Mode = mode
	request := n.api.Post().MaxRetries(0).Namespace(n.namespace).Resource("views")
	if mode == v1alpha1.ViewInline {
		request.Param("dryRun", metav1.DryRunAll)
	}
	var answer v1alpha1.View
	submitted := &v1alpha1.View{ObjectMeta: metav1.ObjectMeta{GenerateName: "view-"}, Spec: spec}
	err := request.Body(submitted).Do(ctx).Into(&answer)
	return answer, storage.Refused(err)
}

// write sends changes to a Memories once.
func (n tenant) write(ctx context.Context, name string, changes ...v1alpha1.Change) error {
	ref := storage.Ref{Kind: v1alpha1.KindMemories, Namespace: n.namespace, Name: name}
	_, err := n.store.Patch(ctx, ref, "", []v1alpha1.Request{{Changes: changes}})
	return err
}

func creating(key string, v v1alpha1.Value) v1alpha1.Change {
	return v1alpha1.Change{Action: v1alpha1.ActionCreate, Key: key, Value: &v}
}

// awaitCapture returns the capture of a stored View once it has one.
func (n tenant) awaitCapture(t *testing.T, name string) v1alpha1.Capture {
	t.Helper()
	var stored v1alpha1.View
	testenv.Within(t, 3*time.Minute, func() error {
		stored = v1alpha1.View{}
		err := n.api.Get().Namespace(n.namespace).Resource("views").Name(name).Do(t.Context()).Into(&stored)
		if err == nil && stored.Status.Basis == nil {
			return fmt.Errorf("the View has no capture: %+v", stored.Status.Conditions)
		}
		return err
	})
	return stored.Status.Capture
}

// captureLive returns the first capture of a Live View, which it deletes again.
func (n tenant) captureLive(t *testing.T, spec v1alpha1.ViewSpec) v1alpha1.Capture {
	t.Helper()
	began := time.Now()
	created, err := n.createView(t.Context(), v1alpha1.ViewLive, spec)
	must(t, err)
	captured := n.awaitCapture(t, created.Name)
	t.Logf("a Live View showed %d entries after %s", captured.Count, time.Since(began))
	must(t, n.api.Delete().Namespace(n.namespace).Resource("views").Name(created.Name).Do(t.Context()).Error())
	return captured
}
