package dataapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/mcp"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

type mcpQuery struct {
	Creation
	Transcript  string `query:"transcript" description:"A Transcript to serve too."`
	ReadOnly    bool   `query:"readOnly" description:"Offer no tool that writes."`
	AllowRedact bool   `query:"allowRedact" description:"Also offer the tools that redact and retract messages."`
}

// MCPMessage is the answer to a JSON-RPC message, which the MCP SDK writes. A notification gets none.
type MCPMessage struct{}

func (MCPMessage) isStreamed() {}

// callMCP takes one message and never a batch, so that one call runs one tool at most.
func callMCP(c *call, q mcpQuery, message json.RawMessage) (MCPMessage, error) {
	refs := map[v1alpha1.EntityKind]storage.Ref{v1alpha1.KindMemories: c.ref}
	if q.Transcript != "" {
		if err := checkName("transcript", q.Transcript); err != nil {
			return MCPMessage{}, err
		}
		refs[v1alpha1.KindTranscript] = storage.Ref{
			Kind: v1alpha1.KindTranscript, Namespace: c.ref.Namespace, Name: q.Transcript,
		}
	}
	labels, err := q.check()
	if err != nil {
		return MCPMessage{}, err
	}
	tools := c.client().WithLabels(labels).WithStorage(q.Storage)
	options := mcp.Options{
		Namespace: c.ref.Namespace, Memories: c.ref.Name, Transcript: q.Transcript,
		ReadOnly: q.ReadOnly, Redact: q.AllowRedact, Version: GroupVersion.Version,
		Authorize: func(_ context.Context, right mcp.Right) error {
			return c.allow(right.Verb, GroupVersion.Group, right.Kind.Resource()+"/"+right.Route, refs[right.Kind].Name)
		},
		Begin: func(_ context.Context, readOnly bool) (err error) {
			for _, ref := range refs {
				if q.Create && !q.ReadOnly && err == nil {
					err = c.ensure(tools, ref)
				}
			}
			if readOnly && err == nil {
				err = c.awaitTurn()
			}
			return err
		},
	}
	// The answer is gathered first, so that a caller who is slow to take it holds no turn.
	request, answer := c.r.Clone(c.ctx), httptest.NewRecorder()
	request.Body = io.NopCloser(bytes.NewReader(message))
	mcp.ServeHTTP(tools, options, answer, request)
	c.endTurn()
	switch text := answer.Body.String(); {
	case answer.Code == http.StatusAccepted:
		c.w.WriteHeader(answer.Code)
	case answer.Header().Get("Content-Type") == "application/json":
		c.send(answer.Code, text)
	default:
		return MCPMessage{}, refusal.Invalid("", "%.500s", strings.TrimSpace(text))
	}
	return MCPMessage{}, nil
}

// ensure creates an entity that is missing, if the caller may. Anyone else is not told whether it exists.
func (c *call) ensure(tools *client.Client, ref storage.Ref) error {
	if err := c.allowCreate(ref); refusal.Is(err, v1alpha1.ReasonForbidden) {
		return nil
	} else if err != nil {
		return err
	}
	_, err := edit.Open(c.ctx, tools, ref.Kind, client.Ref{Namespace: ref.Namespace, Name: ref.Name}, true)
	return err
}
