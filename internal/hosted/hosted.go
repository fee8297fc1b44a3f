// Package hosted lets the manager answer a call with a Go client that runs on the manager's own caches and queue.
// The data API and the MCP tools then need no second implementation of what the client does, and the client needs no
// exported constructor that only the manager could use.
package hosted

import (
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// MaxBytes bounds what a hosted client gathers for one answer: the entries of a capture, or Records.
// It has room for the largest value and what goes with it.
const MaxBytes = 18 << 20

// Copies is about how often a text is in memory at once, between its Page and the answer.
const Copies = 5

// Parts is what a hosted client is made of. It acts with the manager's rights, so its maker must check the caller's.
type Parts struct {
	API      rest.Interface
	Store    *storage.Store
	Capturer *query.Capturer
	// Writes names the caller in each request.
	Writes writes.Submitter
	// Hold counts memory against the call until it ends. Its error ends the work.
	Hold func(bytes int64) error
}

// Option returns the client.Option that makes a client of parts; call it as Option[client.Option]. It is generic
// because what such an option changes has a type that only the client's package can name.
func Option[O ~func(S), S interface{ Host(Parts) }](parts Parts) O {
	return func(settings S) { settings.Host(parts) }
}
