// Command controlplane prints the folder that holds etcd, kube-apiserver and
// kubectl, and builds them first if need be. `make test` runs it because
// `go test` would hide the build's progress and count it against its timeout.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
)

func main() {
	dir, err := controlplane.Binaries(context.Background(), os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
