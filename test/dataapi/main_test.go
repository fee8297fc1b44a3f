// Package dataapi_test calls the data API as its users do: over HTTP, through a real API server.
package dataapi_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

// A caller is one user in one namespace.
type caller struct {
	*testing.T
	env       *testenv.Env
	namespace string
	config    *rest.Config
	http      *http.Client
	header    http.Header
	// method, if set, takes the place of GET.
	method string
}

// newAdmin returns an administrator in a new namespace.
func newAdmin(t *testing.T) caller { return adminOf(t, &env) }

func adminOf(t *testing.T, e *testenv.Env) caller {
	return caller{T: t, env: e, namespace: e.Namespace(t)}.with(e.Config())
}

func (c caller) with(config *rest.Config) caller {
	var err error
	c.config = config
	c.http, err = rest.HTTPClientFor(config)
	c.must(err)
	return c
}

// as returns a user who has only these rules, in the caller's namespace.
func (c caller) as(name string, rules ...rbacv1.PolicyRule) caller {
	return c.with(c.env.User(c.T, c.namespace, name, rules...))
}

// atPort returns a caller straight at the manager's port.
func (c caller) atPort(credentials rest.TLSClientConfig, token string) caller {
	credentials.CAData, credentials.CAFile = nil, filepath.Join(c.env.Manager.Options.CertDir, "ca.crt")
	return c.with(&rest.Config{Host: "https://" + c.env.Manager.Options.WebhookAddress, TLSClientConfig: credentials, BearerToken: token})
}

// asFrontProxy returns a caller that the manager takes for the API server, passing on an administrator's requests.
func (c caller) asFrontProxy() caller {
	var front rest.TLSClientConfig
	front.CertFile, front.KeyFile = c.env.FrontProxyCredentials()
	c.header = http.Header{"X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"}}
	return c.atPort(front, "")
}

// route is a rule for a route of the data API, on some entities or on all.
func route(verb, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"data.mnemo.dev"}, Verbs: []string{verb}, Resources: []string{resource}, ResourceNames: names}
}

func (c caller) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c caller) url(path string) string {
	return strings.TrimSuffix(c.config.Host, "/") + storage.DataAPI + "/namespaces/" + c.namespace + "/" + path
}

// open sends a request, which is a POST if it has a body.
func (c caller) open(path string, body io.Reader) (*http.Response, error) {
	method := cmp.Or(c.method, http.MethodGet)
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(c.Context(), method, c.url(path), body)
	if err != nil {
		return nil, err
	}
	if c.header != nil {
		request.Header = c.header.Clone()
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	return c.http.Do(request)
}

type answer struct {
	code   int
	text   string
	header http.Header
}

// try is a POST of the body, or a GET if that is empty. It may be called from any goroutine.
func (c caller) try(path, body string) answer {
	var sent io.Reader
	if body != "" {
		sent = strings.NewReader(body)
	}
	response, err := c.open(path, sent)
	if err != nil {
		return answer{text: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{text: err.Error()}
	}
	return answer{response.StatusCode, string(text), response.Header}
}

// ok is try for a call that must succeed.
func (c caller) ok(path, body string) string {
	c.Helper()
	got := c.try(path, body)
	if got.code != http.StatusOK {
		c.Fatalf("%s: %d %.1000s", path, got.code, got.text)
	}
	return got.text
}

func call[T any](c caller, path, body string) (decoded T) {
	c.Helper()
	c.must(json.Unmarshal([]byte(c.ok(path, body)), &decoded))
	return decoded
}

// cause is a refusal's code, reason and field.
func (a answer) cause() string {
	var status metav1.Status
	if json.Unmarshal([]byte(a.text), &status) != nil || status.Kind != "Status" {
		return fmt.Sprintf("%d %.300s", a.code, a.text)
	}
	if status.Details == nil || len(status.Details.Causes) == 0 {
		return fmt.Sprintf("%d %s", a.code, status.Reason)
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", a.code, status.Details.Causes[0].Type, status.Details.Causes[0].Field))
}

func (c caller) refused(path, body, cause string) {
	c.Helper()
	if got := c.try(path, body); got.cause() != cause {
		c.Errorf("%s %.200s: got %s, want %s\n%.500s", path, body, got.cause(), cause, got.text)
	}
}

func (c caller) contains(text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("no %s in %.2000s", part, text)
		}
	}
}

// creating is the body of a request that creates an item for each text.
func creating(texts ...string) string {
	var request shape.ChangesRequest
	for _, text := range texts {
		request.Changes = append(request.Changes, v1alpha1.Change{Action: v1alpha1.ActionCreate, Value: &v1alpha1.Value{Content: text}})
	}
	return value.Marshal(request)
}

// saying is the body of a request that appends a user's message for each text.
func saying(texts ...string) string {
	var request shape.MessagesRequest
	for _, text := range texts {
		request.Messages = append(request.Messages, shape.NewMessage{Message: v1alpha1.Message{Role: v1alpha1.RoleUser, Content: text}})
	}
	return value.Marshal(request)
}

func numbered(prefix string, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf("%s %d", prefix, i))
	}
	return texts
}

// write resends a request while it is Busy.
func (c caller) write(path, body string) {
	c.Helper()
	testenv.Eventually(c, func() error {
		got := c.try(path, body)
		if got.code == http.StatusTooManyRequests {
			return fmt.Errorf("%s", got.text)
		}
		if got.code != http.StatusOK {
			c.Fatalf("%s: %d %.1000s", path, got.code, got.text)
		}
		return nil
	})
}

func (c caller) fold(kind v1alpha1.EntityKind, name string) { c.env.Fold(c, kind, c.namespace, name) }
