package dataapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Routes lists the whole API. hack/openapi makes the OpenAPI document from it.
func Routes() []Route {
	return slices.Concat([]Route{
		post("memories/{name}/changes", "applyChanges", applyChanges,
			"Create, update and delete items, all or none."),
		get("memories/{name}/items", "getItems", getItems,
			"Read one item, or a page of them in the order of creation."),
		post("transcripts/{name}/messages", "appendMessages", appendMessages,
			"Append messages, all or none, or start a segment."),
		post("transcripts/{name}/redactions", "redactMessages", redactMessages,
			"Erase the text of messages, or retract the end of the transcript."),
		get("transcripts/{name}/messages", "getMessages", getMessages,
			"Read the last messages, or a range of them."),
		post("searches", "searchAcross", searchAcross,
			"Search the entities that match a label selector, as far as the caller may search each."),
		post("captures", "captureSpec", captureSpec,
			"Capture a spec that is not stored. The caller must be allowed to read each source."),
		get("views/{name}/capture", "captureView", captureView,
			"Capture a stored View now. The caller must be allowed to read each source."),
		post("memories/{name}/mcp", "callMCP", callMCP,
			"Take one message of the Model Context Protocol, over Streamable HTTP."),
	}, entityRoutes(v1alpha1.KindMemories), entityRoutes(v1alpha1.KindTranscript))
}

// entityRoutes are those that both kinds have.
func entityRoutes(kind v1alpha1.EntityKind) []Route {
	entity, k := kind.Resource()+"/{name}/", string(kind)
	return []Route{
		get(entity+"receipts", "get"+k+"Receipt", getReceipt, "Look up the receipt of an operation."),
		post(entity+"search", "search"+k, search, "Find what best matches some words."),
		get(entity+"log", "follow"+k, follow, "Follow the commits, as server-sent events."),
		get(entity+"head", "get"+k+"Head", getHead, "Read the head, for a client that reads Pages itself."),
		get(entity+"pages/{page}", "get"+k+"Page", getPage, "Read one of the entity's Pages."),
		post(entity+"pages/{page}", "put"+k+"Page", putPage,
			"Store a Page of a restore in the bucket. The caller also needs the verb restore on the entity."),
		newRoute(http.MethodDelete, entity+"pages/{page}", "delete"+k+"Page",
			"Delete an unused Page from the bucket. The caller also needs the verb restore on the entity.", deletePage),
	}
}

// A Route is one method at one path.
type Route struct {
	Method, Path string
	ID, Summary  string
	// Query, Body and Answer are values of the types that the route takes and gives. Body is nil unless it is a POST.
	Query, Body, Answer any

	resource, subresource string
	serve                 func(*call) (answer any, err error)
}

// Verb is what RBAC must allow the caller.
func (r Route) Verb() string {
	if r.Method == http.MethodPost {
		return "create"
	}
	return strings.ToLower(r.Method)
}

// RBACResource is what RBAC must allow that on, in this API's group.
func (r Route) RBACResource() string { return strings.TrimSuffix(r.resource+"/"+r.subresource, "/") }

// none is the query of a route that has no parameters.
type none struct{}

func get[Q, A any](path, id string, handle func(*call, Q) (A, error), summary string) Route {
	return newRoute[Q, A](http.MethodGet, path, id, summary, handle)
}

func post[Q, B, A any](path, id string, handle func(*call, Q, B) (A, error), summary string) Route {
	route := newRoute[Q, A](http.MethodPost, path, id, summary, func(c *call, query Q) (answer A, _ error) {
		var body B
		if err := c.decodeBody(&body); err != nil {
			return answer, err
		}
		return handle(c, query, body)
	})
	route.Body = new(B)
	return route
}

func newRoute[Q, A any](method, path, id, summary string, handle func(*call, Q) (A, error)) Route {
	route := Route{Method: method, Path: storage.DataAPI + "/namespaces/{namespace}/" + path, ID: id, Summary: summary}
	route.Query, route.Answer = new(Q), new(A)
	route.resource, path, _ = strings.Cut(path, "/{name}/")
	route.subresource, _, _ = strings.Cut(path, "/")
	route.serve = func(c *call) (any, error) {
		var query Q
		if err := c.decodeQuery(&query); err != nil {
			return nil, err
		}
		return handle(c, query)
	}
	return route
}
