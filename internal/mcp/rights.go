package mcp

import (
	"context"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// A Right is the route of the data API that would give what a tool gives, on the served entity of a kind.
type Right struct {
	Kind        v1alpha1.EntityKind
	Verb, Route string
}

var (
	readItems      = Right{v1alpha1.KindMemories, "get", "items"}
	searchItems    = Right{v1alpha1.KindMemories, "create", "search"}
	readChanges    = Right{v1alpha1.KindMemories, "get", "log"}
	changeItems    = Right{v1alpha1.KindMemories, "create", "changes"}
	readMessages   = Right{v1alpha1.KindTranscript, "get", "messages"}
	searchMessages = Right{v1alpha1.KindTranscript, "create", "search"}
	addMessages    = Right{v1alpha1.KindTranscript, "create", "messages"}
	eraseMessages  = Right{v1alpha1.KindTranscript, "create", "redactions"}
)

// require refuses a caller who lacks one of the rights. Those on a Transcript do not count if none is served.
func (s *server) require(ctx context.Context, rights ...Right) error {
	for _, right := range rights {
		if s.Authorize == nil || right.Kind == v1alpha1.KindTranscript && s.Transcript == "" {
			continue
		}
		if err := s.Authorize(ctx, right); err != nil {
			return err
		}
	}
	return nil
}

// hideForbidden takes the tools that the caller may not use off the list, so that a model does not try them.
func (s *server) hideForbidden(ctx context.Context, list *sdk.ListToolsResult) (failure error) {
	list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(tool *sdk.Tool) bool {
		err := s.require(ctx, s.rights[tool.Name]...)
		if err != nil && !refusal.Is(err, v1alpha1.ReasonForbidden) {
			failure = err
		}
		return err != nil
	})
	return failure
}
