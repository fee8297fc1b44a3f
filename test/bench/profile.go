package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// profiled runs a row, and with --profiles keeps ROW.client.cpu, ROW.manager.heap, ROW.manager.N.cpu and
// ROW.kube-apiserver.N.cpu. A profile over HTTP has a fixed length, so those come in slices, which pprof can merge.
func (b *bench) profiled(ctx context.Context, r row) error {
	if b.profiles == "" {
		return r.run(b, ctx)
	}
	if err := os.MkdirAll(b.profiles, 0o750); err != nil {
		return err
	}
	admin, err := rest.HTTPClientFor(b.plane.Config())
	if err != nil {
		return err
	}
	manager := profiler{"manager", "http://" + b.manager.profileAddress, http.DefaultClient}
	apiServer := profiler{"kube-apiserver", b.plane.Config().Host, admin}

	base := filepath.Join(b.profiles, r.name)
	file, err := os.Create(base + ".client.cpu")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()

	running, finish := context.WithCancel(ctx)
	var sampling sync.WaitGroup
	for _, p := range []profiler{manager, apiServer} {
		sampling.Go(func() {
			slice := 0
			wait.NonSlidingUntilWithContext(running, func(context.Context) {
				// A restart of the manager loses a slice, which is no reason to end the row.
				_ = p.save(ctx, "profile?seconds=2", fmt.Sprintf("%s.%s.%d.cpu", base, p.program, slice))
				slice++
			}, 2*time.Second)
		})
	}
	err = r.run(b, ctx)
	finish()
	sampling.Wait()
	return errors.Join(err, manager.save(ctx, "heap?gc=1", base+".manager.heap"))
}

// profiler is the address at which a program serves Go's profiles.
type profiler struct {
	program, address string
	client           *http.Client
}

func (p profiler) save(ctx context.Context, profile, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.address+"/debug/pprof/"+profile, nil)
	if err != nil {
		return err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("the %s's %s: %s", p.program, profile, response.Status), err)
	}
	return os.WriteFile(path, data, 0o600)
}
