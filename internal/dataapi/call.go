package dataapi

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	// callTimeout is below the minute after which kube-apiserver cuts a call, so that the caller learns why it failed.
	callTimeout = 45 * time.Second
	// transferPatience is how long a caller may take to send a body, or to take an answer or an event.
	transferPatience = 15 * time.Second
	// largePatience is how long a call waits for its turn to work on a large value.
	largePatience = 30 * time.Second
)

// A call is one request that is being answered.
type call struct {
	*server
	ctx  context.Context
	w    http.ResponseWriter
	r    *http.Request
	user user.Info
	// ref is what the path names. Its Kind means nothing for a path that names no entity.
	ref storage.Ref
	// place is the call's in calls or feeds. turn is its turn in reads, while it has one.
	place, turn *queue.Turn
	// upload is its place in uploads, if it has a large body, and gate its way into large.
	upload *queue.Turn
	gate   *queue.Gate
}

// streamed is an answer that its handler has already written.
type streamed interface{ isStreamed() }

// handler serves the routes that share a path.
func (s *server) handler(routes []Route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{server: s, w: w, r: r}
		c.user, _ = request.UserFrom(r.Context())
		c.ref = storage.Ref{Kind: v1alpha1.KindMemories, Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
		log := s.log.WithValues("route", r.Pattern, "namespace", c.ref.Namespace, "name", c.ref.Name)
		c.ctx = logr.NewContext(r.Context(), log.WithValues("user", c.user.GetName()))

		at := slices.IndexFunc(routes, func(route Route) bool { return route.Method == r.Method })
		if at < 0 {
			c.fail(errNoRoute(w, routes))
		} else if err := c.serve(routes[at]); err != nil {
			c.fail(err)
		}
	})
}

// serve checks the caller, finds the call a place, and answers it.
func (c *call) serve(route Route) (err error) {
	if route.resource == v1alpha1.KindTranscript.Resource() {
		c.ref.Kind = v1alpha1.KindTranscript
	}
	// A name with an escaped slash would be another path to the API server, which has authorized that one.
	if len(validation.IsDNS1123Label(c.ref.Namespace)) > 0 {
		return refusal.Invalid("namespace", "%.63q is not the name of a namespace", c.ref.Namespace)
	}
	if route.subresource != "" {
		if err := checkName("name", c.ref.Name); err != nil {
			return err
		}
	}
	if err := c.allow(route.Verb(), GroupVersion.Group, route.RBACResource(), c.ref.Name); err != nil {
		return err
	}
	if !c.Serves(c.ref.Namespace) {
		return refusal.New(v1alpha1.ReasonForbidden, "",
			"Mnemo does not serve the namespace %q; add it to the manager's --namespaces", c.ref.Namespace)
	}
	places, timeout := c.calls, callTimeout
	if _, isFeed := route.Answer.(*EventStream); isFeed {
		places, timeout = c.feeds, feedLife
	}
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(c.ctx, timeout)
	defer cancel()
	if c.place, err = places.Enter(c.ctx, c.ref.Namespace); err != nil {
		return err
	}
	defer c.place.Leave()
	defer c.endTurn()
	defer func() { c.upload.Leave() }()
	c.gate = c.large.Gate(c.ref.Namespace)
	defer c.gate.Leave()
	c.ctx = storage.WithGate(c.ctx, c.gate.Pass)

	answer, err := route.serve(c)
	if _, written := answer.(streamed); written || err != nil {
		return err
	}
	return c.answer(answer)
}

func checkName(field, name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return refusal.Invalid(field,
			"%.253q is not the name of an object: use lower-case letters, digits, '-' and '.'", name)
	}
	return nil
}

// awaitTurn returns when the call may gather its answer. A write needs no turn, so reads never hold one up.
func (c *call) awaitTurn() (err error) {
	if c.turn == nil {
		c.turn, err = c.reads.Enter(c.ctx, c.ref.Namespace)
	}
	return err
}

func (c *call) endTurn() {
	c.turn.Leave()
	c.turn = nil
}

// answer sends JSON that is exact and safe to print. While the caller takes it, the call holds its bytes and no turn.
func (c *call) answer(answer any) error {
	text, err := display.JSON(answer, "")
	if err != nil {
		return err
	}
	// Only a read has a turn. The answer to a write must go out, since Busy would say that nothing was stored.
	if c.turn != nil {
		c.place.ReleaseTo(0)
		if err := c.place.Hold(int64(len(text))); err != nil {
			return err
		}
	}
	c.endTurn()
	c.gate.Leave()
	c.send(http.StatusOK, text)
	return nil
}

func (c *call) send(code int, text string) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	c.w.WriteHeader(code)
	_ = c.write(text) // A caller that has gone cannot be told.
}

// write gives up on a caller who does not take the text in time.
func (c *call) write(text string) error {
	if err := http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(transferPatience)); err != nil {
		return err
	}
	_, err := io.WriteString(c.w, text)
	return err
}

// allow refuses a caller who lacks a verb on an object of the call's namespace, or on all if the name is empty.
func (c *call) allow(verb, group, resource, name string) error {
	return c.guard.allow(c.ctx, c.user, permission{verb, group, resource, c.ref.Namespace, name})
}

// client returns a Go client for this call. It has the manager's rights, and its writes name the caller.
func (c *call) client() *client.Client {
	parts := hosted.Parts{API: c.API, Store: c.Store, Capturer: c.Capturer, Writes: c, Hold: c.place.Hold}
	hostedClient, _ := client.New(&rest.Config{}, hosted.Option[client.Option](parts)) // It connects to nothing.
	return hostedClient
}

func (c *call) entity() client.Ref { return client.Ref{Namespace: c.ref.Namespace, Name: c.ref.Name} }

// head reads the current head of the entity that the path names.
func (c *call) head() (v1alpha1.Head, error) {
	head, err := c.Store.Head(c.ctx, c.ref)
	if err == nil && head.GetDeletionTimestamp() != nil {
		return nil, errGone(c.ref.Kind.Resource(), c.ref.Name)
	}
	return head, err
}

func errGone(resource, name string) error {
	return apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource(resource).GroupResource(), name)
}
