// Package embedder is the manager's client of one server with OpenAI's embeddings API.
//
// texts.go embeds what is stored, in the background and with patience. query.go embeds what a search is for, and gives
// up quickly. Both go through call.go. Their errors are fit for tenants: they have neither an address nor any text.
package embedder

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jellydator/ttlcache/v3"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// Options says which embedder to use. Without a URL there is none.
type Options struct {
	// URL is the base of the API, which usually ends in /v1.
	URL   string
	Model string
	// KeyFile, if set, holds the API key. It is read for each call, so that a new key needs no restart.
	KeyFile string
	// QueryPrefix and TextPrefix go before each query and each stored text, for a model that was trained so.
	QueryPrefix, TextPrefix string
	// MinSimilarity is the cosine below which a text has nothing to do with a query.
	MinSimilarity float64
	// QueryTimeout is how long a search waits for its query's vector.
	QueryTimeout time.Duration
}

// DefaultOptions has no URL.
func DefaultOptions() Options { return Options{MinSimilarity: 0.2, QueryTimeout: 2 * time.Second} }

// Validate reports the first unusable option, by the name of its flag.
func (o Options) Validate() error {
	base, err := url.Parse(o.URL)
	switch {
	case o.URL == "" && o.Model+o.KeyFile+o.QueryPrefix+o.TextPrefix != "":
		return errors.New("the other --embedder flags need an --embedder-url")
	case o.URL == "":
		return nil
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "":
		return errors.New("--embedder-url must be a URL such as http://localhost:11434/v1")
	case base.User != nil:
		return errors.New("--embedder-url must hold no credentials; use --embedder-key-file")
	case strings.HasSuffix(strings.TrimSuffix(base.Path, "/"), "/embeddings"):
		return errors.New("--embedder-url is the base of the API; leave out /embeddings")
	case o.Model == "":
		return errors.New("--embedder-url needs an --embedder-model")
	case !(o.MinSimilarity >= -1 && o.MinSimilarity < 1):
		return errors.New("--embedder-min-similarity must be at least -1 and below 1")
	case o.QueryTimeout <= 0:
		return errors.New("--embedder-query-timeout must be above zero")
	}
	_, err = o.key()
	return err
}

// key is empty if there is no KeyFile.
func (o Options) key() (string, error) {
	if o.KeyFile == "" {
		return "", nil
	}
	raw, err := os.ReadFile(o.KeyFile)
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		return "", fmt.Errorf("--embedder-key-file: %w", err)
	}
	words := strings.Fields(string(raw))
	if len(words) != 1 || strings.ContainsFunc(words[0], func(r rune) bool { return r < '!' || r > '~' }) {
		return "", errors.New("--embedder-key-file must hold the key, which is one word of ASCII, and nothing else")
	}
	return words[0], nil
}

// Embedder is safe for concurrent use.
type Embedder struct {
	options  Options
	endpoint string
	client   *http.Client
	answered Observer
	// dimensions is that of the last answer.
	dimensions atomic.Int64

	// Texts and queries rest apart, since a server that is too slow for a search may still work off a backlog.
	texts   *gobreaker.CircuitBreaker[[]Outcome]
	queries *gobreaker.CircuitBreaker[[]vector.Vector]
	// lastFailure is what a call fails with while they rest.
	lastFailure atomic.Pointer[CallError]
	asked       *ttlcache.Cache[askedQuery, vector.Vector]
}

// The purposes of a call.
const (
	ForQuery = "query"
	ForTexts = "texts"
)

// An Observer is told of each call.
type Observer func(purpose string, took time.Duration, failed bool)

// After so many failures in a row, calls fail at once, and one is tried after each rest.
const failuresToRest, rest = 3, 3 * time.Second

// New returns the Embedder of valid Options, which is nil if they have no URL. It sends nothing yet.
func New(o Options, answered Observer) *Embedder {
	if o.URL == "" {
		return nil
	}
	endpoint, _ := url.JoinPath(o.URL, "embeddings")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	// Tenants' text goes to the address that the administrator gave, and to no other.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	breaker := gobreaker.Settings{
		Timeout:     rest,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= failuresToRest },
	}
	breaker.IsExcluded = func(err error) bool { return err != nil && AsCallError(err) == nil }
	e := &Embedder{
		options: o, endpoint: endpoint, client: &http.Client{Transport: transport, CheckRedirect: stay},
		answered: answered, texts: gobreaker.NewCircuitBreaker[[]Outcome](breaker),
		asked: ttlcache.New(ttlcache.WithCapacity[askedQuery, vector.Vector](rememberedQueries)),
	}
	// One tenant's queries must not be able to switch the embedder off for all.
	breaker.IsExcluded = func(err error) bool {
		return err != nil && (AsCallError(err) == nil || AsCallError(err).isRefusal())
	}
	e.queries = gobreaker.NewCircuitBreaker[[]vector.Vector](breaker)
	return e
}

// Space is where the Embedder's vectors lie. Its Dimensions are 0 until the first answer.
func (e *Embedder) Space() vector.Space {
	model := vector.DigestOf(e.options.Model + "\n" + e.options.TextPrefix)
	return vector.Space{Model: model, Dimensions: int(e.dimensions.Load())}
}

// explain gives the cause in place of a resting breaker's error.
func (e *Embedder) explain(err error) error {
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		return e.lastFailure.Load()
	}
	return err
}
