package mcp

import (
	"context"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mnemo-operator/mnemo/pkg/client"
)

// ServeHTTP answers one request of the Streamable HTTP transport. It keeps no session, so any replica can take the
// next. The client may have more rights than the caller, so the options must have an Authorize.
func ServeHTTP(c *client.Client, options Options, w http.ResponseWriter, r *http.Request) {
	s := &server{Options: options, client: c}
	tools := s.tools()
	tools.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			// The SDK would let a tool work on after its caller has gone.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(r.Context(), cancel)()
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				list.CacheScope = "private" // The list depends on who asks.
				err = s.hideForbidden(ctx, list)
			}
			return result, err
		}
	})
	// The protection is for a server on loopback that asks for no credentials, which this one never is.
	transport := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true}
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, transport).ServeHTTP(w, r)
}
