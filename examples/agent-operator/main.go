// Command agent-operator answers Turns, and keeps each agent's conversation and memories in Mnemo.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

func main() {
	namespace := flag.String("namespace", "default", "the namespace whose Turns are answered")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := serve(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), *namespace, parrot{}); err != nil {
		fmt.Fprintln(os.Stderr, "agent-operator:", err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, config *rest.Config, namespace string, model Model) error {
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  addTurns(runtime.NewScheme()),
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: server.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	c, err := mnemo.New(config)
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).
		For(&Turn{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconciler{kube: manager.GetClient(), mnemo: c, model: model})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}
