package mnemotest

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Lossy returns a copy of config, and a function that loses the response to the
// next write to a Mnemo object made with that copy. The write takes effect, but
// its caller sees a broken connection. Reads and dry runs are never affected.
func Lossy(config *rest.Config) (lossy *rest.Config, loseNextResponse func()) {
	armed := new(atomic.Bool)
	lossy = rest.CopyConfig(config)
	lossy.Wrap(func(next http.RoundTripper) http.RoundTripper { return lossyTransport{next: next, armed: armed} })
	return lossy, func() { armed.Store(true) }
}

type lossyTransport struct {
	next  http.RoundTripper
	armed *atomic.Bool
}

func (l lossyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	lose := isWrite(request) && l.armed.CompareAndSwap(true, false)
	response, err := l.next.RoundTrip(request)
	if err != nil || !lose {
		return response, err
	}
	_ = response.Body.Close() // The status has arrived, so the write is over.
	return nil, fmt.Errorf("mnemotest lost the response: %w", io.ErrUnexpectedEOF)
}

func isWrite(request *http.Request) bool {
	if route, ok := strings.CutPrefix(request.URL.Path, storage.DataAPI); ok {
		return request.Method == http.MethodPost &&
			slices.Contains([]string{"changes", "messages", "redactions"}, path.Base(route))
	}
	return request.Method != http.MethodGet &&
		strings.Contains(request.URL.Path, "/apis/"+v1alpha1.GroupVersion.Group+"/") &&
		!request.URL.Query().Has("dryRun")
}
