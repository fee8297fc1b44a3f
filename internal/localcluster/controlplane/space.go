package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// minRaise is enough for an API server to start and for Mnemo to delete entities, however small the quota is.
const minRaise = 64 << 20

// space is the size of etcd's database file, and the size past which etcd refuses every write.
type space struct{ used, quota int64 }

// isTight leaves a margin, because a start writes too.
func (s space) isTight() bool { return s.used > s.quota-s.quota/8 }

// alarm is what etcd raises when it is full. It stays, across restarts too, until it is disarmed.
type alarm struct {
	Action   string `json:"action,omitempty"`
	MemberID string `json:"memberID,omitempty"`
	Alarm    string `json:"alarm,omitempty"`
}

// makeRoom lets a full etcd take writes again, without which nothing could start and nobody could export or delete.
// It discards old versions of objects, and if the objects themselves fill the quota, raises that until the next start.
func (c *ControlPlane) makeRoom(ctx context.Context) error {
	before, err := c.space(ctx)
	if err != nil {
		return err
	}
	alarms, err := c.spaceAlarms(ctx)
	if err != nil || len(alarms) == 0 && !before.isTight() {
		return err
	}
	fmt.Fprintf(c.options.Progress, "etcd holds %s of its %s; discarding old versions of objects.\n",
		humanize.IBytes(uint64(before.used)), humanize.IBytes(uint64(before.quota)))
	if err := c.shrink(ctx); err != nil {
		return err
	}
	if err := c.raiseQuotaIfTight(ctx); err != nil {
		return err
	}
	return c.disarm(ctx)
}

func (c *ControlPlane) space(ctx context.Context) (s space, err error) {
	if s.used, err = c.EtcdMetric(ctx, "etcd_mvcc_db_total_size_in_bytes"); err != nil {
		return s, err
	}
	s.quota, err = c.EtcdMetric(ctx, "etcd_server_quota_backend_bytes")
	return s, err
}

// shrink compacts, which frees the pages of old versions, and defragments, which takes free pages out of the file.
func (c *ControlPlane) shrink(ctx context.Context) error {
	var status struct{ Header struct{ Revision string } }
	if err := c.callEtcd(ctx, "maintenance/status", struct{}{}, &status); err != nil {
		return err
	}
	compaction := map[string]any{"revision": status.Header.Revision, "physical": true}
	err := c.callEtcd(ctx, "kv/compaction", compaction, &struct{}{})
	if err != nil && !strings.Contains(err.Error(), "has been compacted") {
		return err
	}
	return c.callEtcd(ctx, "maintenance/defragment", struct{}{}, &struct{}{})
}

func (c *ControlPlane) raiseQuotaIfTight(ctx context.Context) error {
	s, err := c.space(ctx)
	if err != nil || !s.isTight() {
		return err
	}
	raised := s.used + max(s.quota/2, minRaise)
	fmt.Fprintf(c.options.Progress,
		"etcd still holds %s, so its quota is raised to %s for this run. Export and delete what you can spare.\n",
		humanize.IBytes(uint64(s.used)), humanize.IBytes(uint64(raised)))
	m := c.etcd[0]
	m.terminate()
	m.args = append(m.args, fmt.Sprintf("--quota-backend-bytes=%d", raised))
	if err := m.start(); err != nil {
		return err
	}
	return c.awaitEtcd(ctx, m)
}

// spaceAlarms lists the alarms that say that etcd is full, and not those that say that it is corrupt.
func (c *ControlPlane) spaceAlarms(ctx context.Context) ([]alarm, error) {
	var raised struct{ Alarms []alarm }
	err := c.callEtcd(ctx, "maintenance/alarm", alarm{Action: "GET"}, &raised)
	return slices.DeleteFunc(raised.Alarms, func(a alarm) bool { return a.Alarm != "NOSPACE" }), err
}

// disarm asks for the alarms anew, since etcd may have raised one while room was being made.
func (c *ControlPlane) disarm(ctx context.Context) error {
	alarms, err := c.spaceAlarms(ctx)
	if err != nil {
		return err
	}
	for _, a := range alarms {
		a.Action = "DEACTIVATE"
		if err := c.callEtcd(ctx, "maintenance/alarm", a, &struct{}{}); err != nil {
			return err
		}
	}
	return nil
}

// callEtcd calls a method of etcd's API through its JSON gateway.
func (c *ControlPlane) callEtcd(ctx context.Context, method string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := c.askEtcd(ctx, http.MethodPost, "/v3/"+method, body)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, response)
}
