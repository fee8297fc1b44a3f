package chaos

import (
	"bufio"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
)

// A managerRole is one replica. It prints a line each time it renews the Lease. A line of
// input such as "POST /pages" makes it kill itself as soon as such a request has succeeded.
type managerRole struct {
	Kubeconfig, Address, CertDir, Bucket string
}

func (r managerRole) play() error {
	config, err := clientcmd.BuildConfigFromFlags("", r.Kubeconfig)
	if err != nil {
		return err
	}
	var fatal atomic.Pointer[string]
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fatal.Store(new(lines.Text()))
		}
		os.Exit(0) // The test has gone.
	}()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			is := func(pattern string) bool {
				method, resource, _ := strings.Cut(pattern, " ")
				return err == nil && response.StatusCode < http.StatusMultipleChoices && request.Method == method && strings.Contains(request.URL.Path, resource)
			}
			if is("PUT /leases") || is("POST /leases") {
				fmt.Println("leading")
			}
			if pattern := fatal.Load(); pattern != nil && is(*pattern) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
			return response, err
		})
	})
	logger := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	options := manager.DefaultOptions()
	options.WebhookAddress, options.CertDir, options.LeaderElection, options.PageGrace = r.Address, r.CertDir, true, time.Second
	options.Bucket = r.Bucket
	mock := embedmock.Start()
	mock.Behave(embedmock.Behaviour{Dimensions: 16, Delay: 50 * time.Millisecond})
	options.Embedder.URL, options.Embedder.Model = mock.URL, "mock"
	return manager.Run(ctrl.SetupSignalHandler(), config, options)
}
