package storage

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Connect returns a client of the mnemo.dev API for a Store. It sends nothing yet.
func Connect(config *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if config.QPS == 0 {
		config.QPS = -1 // client-go's default of 5 a second would make a long read take minutes
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return onceTransport{next} })
	return rest.RESTClientFor(config)
}

// SendOnce makes a request that must not be repeated, with a client from Connect.
func SendOnce(ctx context.Context, request *rest.Request) rest.Result {
	// client-go would resend after a 5xx with Retry-After, when the write may have committed.
	return request.MaxRetries(0).Do(context.WithValue(ctx, onceKey{}, true))
}

type onceKey struct{}

// onceTransport keeps net/http from repeating a patch, or any request of SendOnce, on its own.
type onceTransport struct{ next http.RoundTripper }

func (t onceTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodPatch && request.Context().Value(onceKey{}) == nil {
		return t.next.RoundTrip(request)
	}
	// With GetBody, HTTP/2 resends after some resets that do not prove that the request was ignored.
	once := *request
	once.GetBody = nil
	response, err := t.next.RoundTrip(&once)
	if err == nil {
		// The caller learns of a replay from its result, and client-go would log the warning as if it were a fault.
		isReplay := func(warning string) bool { return strings.HasPrefix(warning, `299 - "`+journal.ReplayWarning) }
		response.Header["Warning"] = slices.DeleteFunc(response.Header["Warning"], isReplay)
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices || response.StatusCode >= http.StatusBadRequest {
		return response, err
	}
	// Followed, a redirect would resend the write, or turn it into a GET whose answer looks like a no-op's.
	_ = response.Body.Close()
	return nil, fmt.Errorf("the answer was a redirect (%s), which a write does not follow", response.Status)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t onceTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
