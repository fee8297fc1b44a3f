package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// A disturbance is what a fault works with.
type disturbance struct {
	t *testing.T
	*cluster
	random *rand.Rand
	// progress waits for the clients to get more answers.
	progress func()
}

const bucketOutage = 3 * time.Second

// Every seed has each fault once, and each fault returns with the cluster whole again.
var faults = []struct {
	name   string
	inject func(disturbance)
}{
	{"the leader is killed at one of its steps", func(d disturbance) {
		steps := []string{"POST /records", "PATCH /memories", "PATCH /transcripts", "PUT /memories", "PUT /transcripts", "DELETE /pages", "PUT /leases"}
		d.crashAfter(steps[d.random.IntN(len(steps))])
	}},
	{"the leader is killed in mid-fold", func(d disturbance) { d.crashAfter("POST /pages") }},
	{"the leader hands over", func(d disturbance) {
		leader := d.awaitLeader(d.t, nil)
		_ = leader.Signal(syscall.SIGTERM) // Fails only if it has exited.
		d.replace(leader)
	}},
	{"the leader freezes, and wakes up beside its successor", func(d disturbance) {
		leader := d.awaitLeader(d.t, nil)
		_ = leader.Signal(syscall.SIGSTOP)
		d.expireLease()
		d.awaitLeader(d.t, leader)
		_ = leader.Signal(syscall.SIGCONT)
		d.progress()
		_ = leader.Kill()
		d.awaitLeader(d.t, leader)
	}},
	{"kube-apiserver is killed", func(d disturbance) { check(d.t, d.RestartAPIServer(d.t.Context())) }},
	{"the S3 server is killed, or the bucket's folder goes", func(d disturbance) {
		if d.S3 != nil {
			d.S3.Kill()
			time.Sleep(bucketOutage)
			check(d.t, d.S3.Restart(d.t.Context()))
			return
		}
		check(d.t, os.Rename(d.BucketDir(), d.BucketDir()+"-away"))
		time.Sleep(bucketOutage)
		check(d.t, os.Rename(d.BucketDir()+"-away", d.BucketDir()))
	}},
	{"a member of etcd is killed", func(d disturbance) {
		member := d.random.IntN(etcdMembers)
		d.KillEtcd(member)
		d.progress()
		check(d.t, d.StartEtcd(d.t.Context(), member))
	}},
}

func (d disturbance) crashAfter(request string) {
	leader := d.awaitLeader(d.t, nil)
	_, _ = fmt.Fprintln(leader.input, request) // Fails only if it has exited.
	d.replace(leader)
}

// replace waits for a leader to exit, and for the next one.
func (d disturbance) replace(leader *child) {
	testenv.Eventually(d.t, func() error {
		if leader.running() {
			return errors.New("the leader has not exited")
		}
		return nil
	})
	if leader.err != nil && d.leader.Load() == leader {
		d.expireLease()
	}
	d.awaitLeader(d.t, leader)
}

// expireLease spares the run the 15 seconds after which a silent leader's Lease ends.
func (d disturbance) expireLease() {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: d.Manager.Options.SystemNamespace, Name: "mnemo-manager"}}
	testenv.Eventually(d.t, func() error {
		return d.Client.Patch(d.t.Context(), lease, ctrlclient.RawPatch(types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`)))
	})
}
