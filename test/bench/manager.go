package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

// managerProcess is the released program with its default options and its own rights.
type managerProcess struct {
	args []string
	// profileAddress is empty unless the run takes profiles.
	profileAddress string

	cmd    *exec.Cmd
	exited context.Context
}

func (b *bench) installManager(ctx context.Context) error {
	installed, err := b.sandbox.Install(ctx, manager.DefaultOptions())
	if err != nil {
		return err
	}
	kubeconfig := filepath.Join(b.dir, "manager.kubeconfig")
	if err := controlplane.WriteKubeconfig(kubeconfig, installed.Config, ""); err != nil {
		return err
	}
	m := &managerProcess{args: []string{
		"--kubeconfig", kubeconfig, "--cert-dir", installed.Options.CertDir,
		"--webhook-address", installed.Options.WebhookAddress,
	}}
	if b.s3 != nil {
		m.args = append(m.args, "--bucket", b.s3.URL())
	}
	if b.profiles != "" {
		if m.profileAddress, err = controlplane.FreeAddress(ctx); err != nil {
			return err
		}
		m.args = append(m.args, "--profile-address", m.profileAddress)
	}
	b.manager = m
	return b.restartManager(ctx)
}

// restartManager returns as soon as a new process admits writes.
func (b *bench) restartManager(ctx context.Context) error {
	m := b.manager
	m.stop()
	log, err := os.Create(b.plane.LogFile("manager"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, filepath.Join(b.bin, "manager"), m.args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; run `make build` first", err)
	}
	exited, exit := context.WithCancel(context.WithoutCancel(ctx))
	m.cmd, m.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Its log says more than its status.
		exit()
	}()
	if err := localcluster.AwaitAdmission(exited, b.plane.Config(), namespace); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w; the manager wrote:\n%s", err, output)
	}
	return nil
}

func (m *managerProcess) stop() {
	if m.cmd != nil {
		_ = m.cmd.Process.Signal(syscall.SIGTERM) // Fails only if it has exited.
		<-m.exited.Done()
	}
}
