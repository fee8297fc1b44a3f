package client

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// dataAPIWriter submits requests to the manager's queue, and to the Client's own if the data API does not serve them.
type dataAPIWriter struct {
	api    rest.Interface
	store  *storage.Store
	direct writes.Submitter
	// onlyLarge leaves to the Client's own queue whatever that can send.
	onlyLarge bool
}

// Submit implements writes.Submitter.
func (w dataAPIWriter) Submit(ctx context.Context, ref storage.Ref, request writes.Request) (journal.Outcome, error) {
	// A strict write is about the head itself. And if the context has ended, the queue says that nothing was sent.
	if request.ResourceVersion != "" || ctx.Err() != nil || w.onlyLarge && !request.IsLarge() {
		return w.direct.Submit(ctx, ref, request)
	}
	post := ref.InDataAPI(w.api.Post(), routeOf(ref.Kind, request.Request)).Param("outcome", "true")
	outcome, err := writes.Once(ctx, func(ctx context.Context) (journal.Outcome, error) {
		answer, err := decodeAnswer[struct{ Outcome journal.Outcome }](
			storage.SendOnce(ctx, post.SetHeader("Content-Type", "application/json").Body(jsonBody(request.Request))))
		if err == nil && answer.Outcome.Receipt.ID == "" {
			err = fmt.Errorf("the answer for %s %q has no outcome", ref.Kind, ref.Name)
		}
		return answer.Outcome, err
	})
	switch {
	case !storage.IsUnserved(err):
		return outcome, err
	case !request.IsLarge():
		return w.direct.Submit(ctx, ref, request)
	}
	return outcome, w.refuseLarge(ctx, ref, request, err)
}

// refuseLarge answers a large request that the data API did not serve. It is too large only for an entity in the
// cluster: an API server that has just started knows neither that API nor anyone's roles, and that passes.
func (w dataAPIWriter) refuseLarge(ctx context.Context, ref storage.Ref, request writes.Request, unserved error) error {
	head, err := w.store.Head(ctx, ref)
	switch {
	case err != nil:
		return err
	case journal.StorageOf(head.GetState()) == v1alpha1.StorageCluster:
		return journal.CheckRequestBytes(request.Bytes)
	case apierrors.IsForbidden(unserved):
		return fmt.Errorf("a large write needs the data API: %w", unserved)
	}
	return refusal.New(v1alpha1.ReasonBusy, "", "a large write needs the data API, which said: %v", unserved)
}

func routeOf(kind v1alpha1.EntityKind, request v1alpha1.Request) string {
	switch {
	case kind == v1alpha1.KindMemories:
		return "changes"
	case journal.ErasesMessages(request):
		return "redactions"
	}
	return "messages"
}

func decodeAnswer[T any](result rest.Result) (answer T, _ error) {
	if err := result.Error(); err != nil {
		return answer, err
	}
	body, _ := result.Raw() // Its error is the one above.
	err := json.Unmarshal(body, &answer)
	return answer, err
}

// blindBasis reads the basis for a user who may write the entity and not read it, from the answer to an empty request.
func (e *entity) blindBasis(ctx context.Context) (Basis, error) {
	var empty v1alpha1.Request
	if e.id != "" {
		empty.Expected = &v1alpha1.Expected{ID: e.id}
	}
	request, err := writes.Prepare(e.ref.Kind, empty)
	if err != nil {
		return Basis{}, err
	}
	out, err := e.client.writes.Submit(ctx, e.ref, request)
	return outcome(out).after(), err
}
