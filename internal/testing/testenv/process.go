package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Process is a program that a test started. It is killed when the test ends.
type Process struct {
	*os.Process

	output string
	exited chan struct{}
	err    error // Set before exited is closed.
}

// Spawn starts cmd and collects both of its output streams.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{Process: cmd.Process, output: output.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.Kill() // Fails only if it has exited.
		<-p.exited
	})
	return p
}

// Output returns what the process has written so far.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.output)
	if err != nil {
		return err.Error()
	}
	return string(output)
}

// Await is Eventually, but fails at once, with the process's output, if the process exits.
func (p *Process) Await(t testing.TB, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		select {
		case <-p.exited:
			t.Fatalf("the process exited (%v):\n%s", p.err, p.Output())
		default:
		}
		if err := check(); err != nil {
			return fmt.Errorf("%w; the process wrote:\n%s", err, p.Output())
		}
		return nil
	})
}

// AwaitLine waits for a line of output that starts with prefix.
func (p *Process) AwaitLine(t testing.TB, prefix string) {
	t.Helper()
	p.Await(t, func() error {
		if !strings.Contains("\n"+p.Output(), "\n"+prefix) {
			return errors.New("no line starts with " + prefix)
		}
		return nil
	})
}

// Exit waits for the process to end and returns its failure, if any.
func (p *Process) Exit(t testing.TB) error {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.Signal(syscall.SIGQUIT) // Makes a Go program say where it is stuck.
		<-p.exited
		t.Fatalf("the process was still running after %s:\n%s", patience, p.Output())
	}
	return p.err
}
