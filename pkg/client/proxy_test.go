package client_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/pkg/client"
)

// A fault handles one patch in place of the proxy. Calling commit passes it to the API server, whether or not its sender still waits.
type fault func(w http.ResponseWriter, commit func(http.ResponseWriter))

// faultyProxy stands between a Client and the test's API server.
type faultyProxy struct {
	*httptest.Server
	client  *client.Client
	faults  chan fault
	patches atomic.Int64
	reads   atomic.Int64
	// losePages makes every Page look deleted.
	losePages atomic.Bool
}

func startFaultyProxy(t testing.TB) *faultyProxy {
	t.Helper()
	upstream := httputil.NewSingleHostReverseProxy(try(url.Parse(env.Config().Host)).must(t))
	upstream.Transport = try(rest.TransportFor(env.Config())).must(t)
	p := &faultyProxy{faults: make(chan fault, 16)}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPatch {
			p.reads.Add(1)
			if p.losePages.Load() && strings.Contains(r.URL.Path, "/pages/") {
				r.URL.Path += "-lost"
			}
			upstream.ServeHTTP(w, r)
			return
		}
		p.patches.Add(1)
		select {
		case f := <-p.faults:
			body, _ := io.ReadAll(r.Body)
			held := r.Clone(context.WithoutCancel(t.Context()))
			held.Body = io.NopCloser(bytes.NewReader(body))
			f(w, func(w http.ResponseWriter) {
				// The recorder hides the sender's connection, whose end would cancel the request.
				answer := httptest.NewRecorder()
				upstream.ServeHTTP(answer, held)
				w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
				w.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(w)
			})
		default:
			upstream.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	p.client = clientOf(t, &rest.Config{Host: p.URL})
	return p
}

// A heldPatch has reached the proxy once arrived is closed, and the API server once committed is.
type heldPatch struct {
	arrived, committed <-chan struct{}
	release            func()
}

// holdNext keeps the next patch at the proxy until it is released.
func (p *faultyProxy) holdNext(t testing.TB) heldPatch {
	arrived, committed := make(chan struct{}), make(chan struct{})
	released, release := context.WithCancel(t.Context())
	p.faults <- func(w http.ResponseWriter, commit func(http.ResponseWriter)) {
		close(arrived)
		<-released.Done()
		commit(w)
		close(committed)
	}
	return heldPatch{arrived, committed, release}
}

func dropRequest(http.ResponseWriter, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

func dropResponse(_ http.ResponseWriter, commit func(http.ResponseWriter)) {
	commit(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

func cutResponse(w http.ResponseWriter, commit func(http.ResponseWriter)) {
	answer := httptest.NewRecorder()
	commit(answer)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
}

// answerWith gives a status that asks to be tried again, after a commit or in place of one.
func answerWith(code int, commits bool) fault {
	return func(w http.ResponseWriter, commit func(http.ResponseWriter)) {
		if commits {
			commit(httptest.NewRecorder())
		}
		w.Header().Set("Retry-After", "0")
		w.Header().Set("Location", "/")
		w.WriteHeader(code)
	}
}
