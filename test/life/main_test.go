// Package life tests that expired, redacted and retracted text goes, and what that costs.
// The manager is a process of its own here, with its default options, so that a test can kill it.
package life

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var env testenv.Env

// asManager, as the first argument, makes this test binary the manager.
const asManager = "manager"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asManager {
		panic(runManager(os.Args[2], os.Args[3], os.Args[4]))
	}
	env.Main(m, func(o *testenv.Options) { o.Stopped = true })
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// runManager reads a pattern such as "POST .*/pages" from its input. Such a request then takes effect, but never returns.
func runManager(kubeconfig, address, certDir string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	var last atomic.Pointer[regexp.Regexp]
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			last.Store(regexp.MustCompile(lines.Text()))
			fmt.Println("armed")
		}
		os.Exit(0) // The test has gone.
	}()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if pattern := last.Load(); pattern != nil && pattern.MatchString(request.Method+" "+request.URL.Path) {
				fmt.Println("stuck")
				select {}
			}
			return response, err
		})
	})
	options := manager.DefaultOptions()
	options.WebhookAddress, options.CertDir, options.Logger = address, certDir, logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(options.Logger)
	return manager.Run(ctrl.SetupSignalHandler(), config, options)
}

type managerProcess struct {
	*testenv.Process
	input io.Writer
}

func startManager(t *testing.T) managerProcess {
	kubeconfig, options := filepath.Join(t.TempDir(), "kubeconfig"), env.Manager.Options
	must(t, controlplane.WriteKubeconfig(kubeconfig, env.Manager.Config, ""))
	cmd := exec.CommandContext(t.Context(), os.Args[0], asManager, kubeconfig, options.WebhookAddress, options.CertDir)
	input, err := cmd.StdinPipe()
	must(t, err)
	process := testenv.Spawn(t, cmd)
	if err := localcluster.AwaitAdmission(t.Context(), env.Config(), "default"); err != nil {
		t.Fatalf("%v; the manager wrote:\n%s", err, process.Output())
	}
	return managerProcess{process, input}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// site is one test's namespace.
type site struct {
	*testing.T
	namespace string
	client    *client.Client
}

func newSite(t *testing.T) site {
	c, err := client.New(env.Config())
	must(t, err)
	return site{t, env.Namespace(t), c}
}

func (s site) ref(name string) client.Ref { return client.Ref{Namespace: s.namespace, Name: name} }

func (s site) memories(name string) *client.Memories[any] {
	m, err := client.EnsureMemories[any](s.Context(), s.client, s.ref(name), v1alpha1.MemoriesSpec{})
	must(s.T, err)
	return m
}

func (s site) transcript(name string) *client.Transcript {
	chat, err := client.EnsureTranscript(s.Context(), s.client, s.ref(name), v1alpha1.TranscriptSpec{})
	must(s.T, err)
	return chat
}

// marker is in the text that must go.
const marker = "hazelnuts"

// checkGone looks at every object of the namespace.
func (s site) checkGone() error {
	api := testenv.API(s, env.Config())
	for _, resource := range []string{"memories", "transcripts", "views", "records", "pages"} {
		objects, err := api.Get().Namespace(s.namespace).Resource(resource).DoRaw(s.Context())
		if must(s.T, err); strings.Contains(string(objects), marker) {
			return fmt.Errorf("%s hold the marker", resource)
		}
	}
	return nil
}

var filler = strings.Repeat(" filler", 28)

func putting(key, content string) client.Change[any] {
	return client.Change[any]{Action: client.Put, Key: key, Value: client.Value[any]{Content: content}}
}

func saying(content string) client.Message {
	return client.Message{Role: v1alpha1.RoleUser, Content: content}
}
