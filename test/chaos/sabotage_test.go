package chaos

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"
)

// A sabotage breaks one of Mnemo's promises for real, below the client, to show that the checks notice.
type sabotage string

const (
	// loseWrite has a write acknowledged and not stored.
	loseWrite sabotage = "lost-write"
	// repeatWrite sends a write twice, as a careless retry would.
	repeatWrite sabotage = "double-apply"
	// ignoreBasis lets a stale writer overwrite what it has not seen.
	ignoreBasis sabotage = "lost-update"
)

var expectedSequence = regexp.MustCompile(`,"sequence":\d+`)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (s sabotage) wrap(next http.RoundTripper) http.RoundTripper {
	var patches atomic.Int64
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method != http.MethodPatch || s != ignoreBasis && patches.Add(1)%4 != 0 {
			return next.RoundTrip(r)
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		r = r.Clone(r.Context())
		send := func() (*http.Response, error) {
			attempt := r.Clone(r.Context())
			attempt.Body, attempt.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			return next.RoundTrip(attempt)
		}
		switch s {
		case loseWrite:
			r.URL.RawQuery = "dryRun=All"
		case ignoreBasis:
			body = expectedSequence.ReplaceAll(body, nil)
		case repeatWrite:
			if first, err := send(); err == nil {
				_ = first.Body.Close()
			}
		}
		return send()
	})
}
