package chaos

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const etcdMembers = 3

// A child is this test binary in another role.
type child struct {
	*os.Process
	input io.WriteCloser
	// exited is closed once its output has been handled and err is set.
	exited chan struct{}
	err    error
}

// spawn starts a child that is killed when ctx ends, and hands each line of its output to onLine.
func spawn(ctx context.Context, r role, log io.Writer, onLine func(*child, []byte)) (*child, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+string(text)), log
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return nil, err
	}
	c := &child{Process: cmd.Process, input: input, exited: make(chan struct{})}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			onLine(c, lines.Bytes())
		}
		c.err = cmd.Wait()
		close(c.exited)
	}()
	return c, nil
}

func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// A cluster is a control plane with two replicas of the manager, which it restarts as a kubelet would.
type cluster struct {
	*testenv.Env
	log string
	// replicas has their addresses.
	replicas []string
	// leader is the last replica to have renewed the Lease.
	leader atomic.Pointer[child]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{log: filepath.Join(t.ArtifactDir(), "managers.log")}
	c.Env = testenv.Start(t, func(o *testenv.Options) {
		o.Stopped, o.ControlPlane.EtcdMembers, o.S3 = true, etcdMembers, s3server.Wanted()
	})
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, controlplane.WriteKubeconfig(kubeconfig, c.Manager.Config, ""))
	log, err := os.Create(c.log)
	check(t, err)
	var supervisors sync.WaitGroup
	t.Cleanup(func() {
		supervisors.Wait()
		_ = log.Close()
	})
	for range 2 {
		address, err := controlplane.FreeAddress(t.Context())
		check(t, err)
		c.replicas = append(c.replicas, address)
		supervisors.Go(func() {
			c.supervise(t, managerRole{kubeconfig, address, c.Manager.Options.CertDir, c.Manager.Options.Bucket}, log)
		})
	}
	service, err := new(net.ListenConfig).Listen(t.Context(), "tcp", c.Manager.Options.WebhookAddress)
	check(t, err)
	t.Cleanup(func() { _ = service.Close() })
	go balance(t.Context(), service, c.replicas)
	check(t, localcluster.AwaitAdmission(t.Context(), c.Config(), "default"))
	return c
}

func (c *cluster) supervise(t *testing.T, replica managerRole, log io.Writer) {
	for ctx := t.Context(); ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		process, err := spawn(ctx, role{Manager: &replica}, log, func(leader *child, _ []byte) { c.leader.Store(leader) })
		if err == nil {
			<-process.exited
		} else if ctx.Err() == nil {
			t.Error(err)
			return
		}
	}
}

// balance stands in for the webhook's Service: each connection goes to the next replica that accepts it.
func balance(ctx context.Context, service net.Listener, replicas []string) {
	for turn := 0; ; turn++ {
		front, err := service.Accept()
		if err != nil {
			return
		}
		go func() {
			defer front.Close()
			for i := range replicas {
				if back, err := new(net.Dialer).DialContext(ctx, "tcp", replicas[(turn+i)%len(replicas)]); err == nil {
					go func() {
						_, _ = io.Copy(back, front)
						_ = back.Close()
					}()
					_, _ = io.Copy(front, back)
					return
				}
			}
		}()
	}
}

// awaitLeader returns the running replica, other than former, that holds the Lease.
func (c *cluster) awaitLeader(t *testing.T, former *child) (leader *child) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if leader = c.leader.Load(); leader == nil || leader == former || !leader.running() {
			return errors.New("no replica has taken the lead")
		}
		return nil
	})
	return leader
}

// checkLogs is needed because a panic, recovered or followed by a restart, shows nowhere else.
func (c *cluster) checkLogs(t *testing.T) {
	log, err := os.ReadFile(c.log)
	check(t, err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "panic") || strings.Contains(line, "fatal error") || written.MatchString(line) {
			t.Errorf("the manager logged a panic or content: %.2000s", line)
			return
		}
	}
}
