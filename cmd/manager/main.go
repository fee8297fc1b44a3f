// Command manager is the Mnemo operator. It runs in a cluster or against a
// kubeconfig, or, with --local, on a control plane of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/cmd/internal/version"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

type flags struct {
	manager    manager.Options
	local      string
	kubeconfig string
	context    string
	verbosity  int
}

func main() {
	// A second signal does not cut the stop short, since a wrapper often passes on one that the terminal has sent too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	f := flags{manager: manager.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run Mnemo's admission webhook and controllers",
		Example: `  # Try Mnemo on a control plane of its own, with the data in ./mnemo
  manager --local ./mnemo

  # Serve a cluster whose webhook configurations point at this machine
  manager --kubeconfig ./kubeconfig --cert-dir ./certs`,
		Args:         cobra.NoArgs,
		Version:      version.String(),
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("local") {
				return runLocal(cmd.Context(), cmd.OutOrStdout(), f)
			}
			if err := f.manager.Validate(); err != nil {
				return err
			}
			return runInCluster(cmd.Context(), cmd.ErrOrStderr(), f)
		},
	}
	cmd.Flags().StringVar(&f.local, "local", "",
		"start etcd and kube-apiserver on loopback, with their data and a bucket in `DIR`, and serve them")
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "",
		"kubeconfig of the cluster to serve (default: as kubectl finds it, or the Pod's service account)")
	cmd.Flags().StringVar(&f.context, "context", "", "context of the kubeconfig to use")
	cmd.Flags().IntVarP(&f.verbosity, "verbosity", "v", 0, "log more, from 0 to 4; no level logs content")
	f.manager.AddFlags(cmd.Flags())
	notWithLocal := []string{
		"kubeconfig", "context", "webhook-address", "cert-dir",
		"rotate-certificates", "leader-elect", "system-namespace", "bucket",
	}
	for _, name := range notWithLocal {
		cmd.MarkFlagsMutuallyExclusive("local", name)
	}
	return cmd
}

func runInCluster(ctx context.Context, log io.Writer, f flags) error {
	setLogger(log, f.verbosity)
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("found no cluster: pass --kubeconfig, or --local DIR to start one")
	}
	if err != nil {
		return fmt.Errorf("loading the kubeconfig: %w", err)
	}
	return manager.Run(ctx, config, f.manager)
}

// maxVerbosity stays below the levels at which client-go logs the bodies of requests.
const maxVerbosity = 4

func setLogger(log io.Writer, verbosity int) {
	handler := slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.Level(-min(max(verbosity, 0), maxVerbosity))})
	// net/http reports each broken TLS handshake to the default logger.
	slog.SetDefault(slog.New(handler))
	logger := logr.FromSlogHandler(handler)
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
}
