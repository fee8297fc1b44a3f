package storage

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// DataAPI is the path of the manager's aggregated API.
const DataAPI = "/apis/data.mnemo.dev/v1alpha1"

// InDataAPI points a request at one of the entity's routes in the data API.
func (r Ref) InDataAPI(request *rest.Request, route ...string) *rest.Request {
	return r.address(request.AbsPath(DataAPI)).SubResource(route...)
}

// IsUnserved reports whether the data API did nothing about a request, and the direct way may still work: the user may
// not use the route, the cluster does not have it, or the API server knows the manager to be down.
func IsUnserved(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	switch details := answer.ErrStatus.Details; answer.ErrStatus.Code {
	case http.StatusUnauthorized, http.StatusForbidden: // A replica that has just started may know no caller yet.
		return true
	case http.StatusNotFound: // The 404 for a missing object names that.
		return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
	case http.StatusServiceUnavailable: // Any other 503 may come after the request was passed on.
		return details != nil && len(details.Causes) == 1 && details.Causes[0].Message == "service unavailable"
	}
	return false
}

// A detour is how a user who may not get heads, or Pages, reads them through the data API. A nil detour is never taken.
type detour struct {
	// needed remembers the last refusal, so that a long read does not ask twice for each Page.
	needed atomic.Bool
}

// AllowDetours makes the Store turn to the data API for the heads and Pages that its user may not get.
// It must be called before the Store is used.
func (s *Store) AllowDetours() { s.headDetour, s.pageDetour = new(detour), new(detour) }

// read prefers the direct way, which is shorter and works while the manager is down.
func (d *detour) read(ctx context.Context, direct, viaDataAPI func() *rest.Request) rest.Result {
	if d == nil {
		return direct().Do(ctx)
	}
	if d.needed.Load() {
		if result := viaDataAPI().Do(ctx); !IsUnserved(result.Error()) {
			return result
		}
		d.needed.Store(false)
		return direct().Do(ctx)
	}
	first := direct().Do(ctx)
	if !apierrors.IsForbidden(first.Error()) {
		return first
	}
	second := viaDataAPI().Do(ctx)
	if IsUnserved(second.Error()) {
		return first
	}
	d.needed.Store(true)
	return second
}
