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
)

// profiled runs a row, and with --profiles keeps ROW.client.cpu, ROW.manager.heap and ROW.manager.N.cpu.
// The manager's CPU comes in slices, since a profile over HTTP has a fixed length; pprof can merge them.
func (b *bench) profiled(ctx context.Context, r row) error {
	if b.profiles == "" {
		return r.run(b, ctx)
	}
	if err := os.MkdirAll(b.profiles, 0o750); err != nil {
		return err
	}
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
	sampling.Go(func() {
		for slice := 0; running.Err() == nil; slice++ {
			// A restart of the manager loses a slice, and the sampling waits for it to be back.
			if b.manager.saveProfile(ctx, "profile?seconds=2", fmt.Sprintf("%s.manager.%d.cpu", base, slice)) != nil {
				time.Sleep(quiet)
			}
		}
	})
	err = r.run(b, ctx)
	finish()
	sampling.Wait()
	return errors.Join(err, b.manager.saveProfile(ctx, "heap?gc=1", base+".manager.heap"))
}

func (m *managerProcess) saveProfile(ctx context.Context, profile, path string) error {
	url := "http://" + m.profileAddress + "/debug/pprof/" + profile
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("the manager's %s: %s", profile, response.Status), err)
	}
	return os.WriteFile(path, data, 0o600)
}
