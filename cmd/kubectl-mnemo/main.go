// Command kubectl-mnemo is Mnemo's kubectl plugin and MCP server.
package main

import (
	"os"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // The kubeconfigs that kubectl takes may name an auth provider.

	"github.com/mnemo-operator/mnemo/cmd/internal/version"
	"github.com/mnemo-operator/mnemo/internal/plugin"
)

func main() { os.Exit(plugin.Main(version.String())) }
