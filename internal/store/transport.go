package store

import (
	"fmt"
	"net/http"
)

// patchOnce keeps net/http from sending a patch a second time on its own.
type patchOnce struct{ next http.RoundTripper }

func (t patchOnce) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodPatch {
		return t.next.RoundTrip(request)
	}
	// With GetBody, HTTP/2 resends after some resets that do not prove that the request was ignored.
	once := *request
	once.GetBody = nil
	response, err := t.next.RoundTrip(&once)
	if err != nil || response.StatusCode < http.StatusMultipleChoices || response.StatusCode >= http.StatusBadRequest {
		return response, err
	}
	// Followed, a redirect would resend the patch, or turn it into a GET whose answer looks like a no-op's.
	_ = response.Body.Close()
	return nil, fmt.Errorf("the answer was a redirect (%s), which a write does not follow", response.Status)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t patchOnce) WrappedRoundTripper() http.RoundTripper { return t.next }
