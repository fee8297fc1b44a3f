package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = 10 * time.Second
)

// errPortTaken means that another process took a port between its choice and its use.
var errPortTaken = errors.New("address already in use")

// A process is a child that cannot outlive this program.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // Set before exited is closed.
}

// spawn starts cmd in its own process group, so that Ctrl-C reaches only this
// program, which then stops its children in order.
func spawn(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, not to the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		release, err := startUntilExit(cmd)
		started <- err
		if err != nil {
			return
		}
		p.err = cmd.Wait()
		release()
		close(p.exited)
	}()
	return p, <-started
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// kill ends the process and its children at once.
func (p *process) kill() {
	if p.running() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // Fails only if it has just exited.
	}
	<-p.exited
}

// A server is a program that can be stopped and started again with the same arguments.
type server struct {
	path    string
	args    []string
	log     string
	process *process
}

func (s *server) start() error {
	if s.process != nil && s.process.running() {
		return fmt.Errorf("%s is already running", filepath.Base(s.path))
	}
	log, err := os.OpenFile(s.log, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.path, s.args...) //nolint:noctx // A server outlives the call that starts it.
	cmd.Stdout, cmd.Stderr = log, log
	// Empty, because etcd takes settings from ETCD_* variables and all of them honour proxy variables.
	cmd.Env = []string{}
	p, err := spawn(cmd)
	if err != nil {
		return err
	}
	s.process = p
	return nil
}

func (s *server) kill() {
	if s != nil && s.process != nil {
		s.process.kill()
	}
}

// terminate lets the server close its files, and kills it if that takes too long.
func (s *server) terminate() {
	if s.process == nil {
		return
	}
	_ = s.process.cmd.Process.Signal(syscall.SIGTERM) // Fails only if it has exited.
	select {
	case <-s.process.exited:
	case <-time.After(stopTimeout):
		s.process.kill()
	}
}

// await waits until a GET of path succeeds, and gives up as soon as the server exits.
func (s *server) await(ctx context.Context, config *rest.Config, path string) error {
	ready := func(ctx context.Context) (bool, error) {
		if !s.process.running() {
			return false, errors.New(s.process.cmd.ProcessState.String())
		}
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_, err := ask(ctx, config, http.MethodGet, path, nil)
		return err == nil, nil
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, ready)
	if err != nil && ctx.Err() == nil {
		return s.failure("did not start", err)
	}
	return err
}

// ask sends a server one request on a connection of its own, and returns the body of the answer.
func ask(ctx context.Context, config *rest.Config, method, path string, body []byte) ([]byte, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, config.Host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", path, response.Status, answer)
	}
	return answer, err
}

// failure quotes the end of the server's log, where the cause is.
func (s *server) failure(what string, cause error) error {
	log, _ := os.ReadFile(s.log) // Without a log, the cause is still worth reporting.
	tail := lastLines(string(log))
	if strings.Contains(tail, errPortTaken.Error()) {
		cause = errPortTaken
	}
	return fmt.Errorf("%s %s: %w; %s ends:\n%s", filepath.Base(s.path), what, cause, s.log, tail)
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}

// Ports come from below the range that the kernel gives to outgoing
// connections, so that none of those takes the port of a restarting server.
const firstPort, portCount = 20000, 12000

// handedOut holds the addresses this process has chosen, which may not be in use yet.
var handedOut sync.Map

// FreeAddress returns a loopback host:port that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if err = checkFree(ctx, address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("finding a free loopback port: %w", err)
}

func checkFree(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
