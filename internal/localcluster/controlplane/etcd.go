package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// A member is one etcd server.
type member struct {
	server

	name, client, peer string
}

// startEtcd starts every member before it waits for any, since none is healthy without a quorum.
func (c *ControlPlane) startEtcd(ctx context.Context) error {
	c.etcd = nil
	var cluster []string
	for i := range max(1, c.options.EtcdMembers) {
		m := &member{name: fmt.Sprintf("etcd-%d", i)}
		var err error
		if m.client, err = FreeAddress(ctx); err != nil {
			return err
		}
		if m.peer, err = FreeAddress(ctx); err != nil {
			return err
		}
		c.etcd, cluster = append(c.etcd, m), append(cluster, m.name+"=https://"+m.peer)
	}
	for _, m := range c.etcd {
		m.server = server{path: c.Binary("etcd"), args: c.etcdArgs(m, cluster), log: c.LogFile(m.name)}
		if err := m.start(); err != nil {
			return err
		}
	}
	for _, m := range c.etcd {
		if err := c.awaitEtcd(ctx, m); err != nil {
			return err
		}
	}
	if err := c.makeRoom(ctx); err != nil {
		return fmt.Errorf("making room in etcd: %w", err)
	}
	return nil
}

// etcdArgs demands client certificates, since every user of the machine can reach loopback.
func (c *ControlPlane) etcdArgs(m *member, cluster []string) []string {
	args := []string{
		"--name=" + m.name,
		"--data-dir=" + c.path("data", m.name),
		"--listen-client-urls=https://" + m.client,
		"--advertise-client-urls=https://" + m.client,
		"--listen-peer-urls=https://" + m.peer,
		"--initial-advertise-peer-urls=https://" + m.peer,
		"--initial-cluster=" + strings.Join(cluster, ","),
		fmt.Sprintf("--unsafe-no-fsync=%t", c.options.NoFsync),
	}
	for _, prefix := range []string{"--", "--peer-"} {
		args = append(args,
			prefix+"client-cert-auth",
			prefix+"trusted-ca-file="+c.path("pki", "etcd", "ca.crt"),
			prefix+"cert-file="+c.path("pki", "etcd", "tls.crt"),
			prefix+"key-file="+c.path("pki", "etcd", "tls.key"))
	}
	return append(args, c.options.EtcdArgs...)
}

func (c *ControlPlane) awaitEtcd(ctx context.Context, m *member) error {
	config, err := c.etcdAuthority.clientConfig(m.client, "health")
	if err != nil {
		return err
	}
	// A full etcd must still count as started, or makeRoom could never mend it.
	return m.await(ctx, config, "/health?exclude=NOSPACE")
}

// KillEtcd kills one member of etcd, counted from 0, as a crash would.
func (c *ControlPlane) KillEtcd(index int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.etcd[index].kill()
}

// StartEtcd brings back a killed member and waits until it is healthy.
func (c *ControlPlane) StartEtcd(ctx context.Context, index int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.etcd[index].start(); err != nil {
		return err
	}
	return c.awaitEtcd(ctx, c.etcd[index])
}

// EtcdMetric returns the value of one of the first etcd member's metrics, which must have no labels.
func (c *ControlPlane) EtcdMetric(ctx context.Context, name string) (int64, error) {
	metrics, err := c.askEtcd(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(metrics)) {
		if text, found := strings.CutPrefix(line, name+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return int64(value), err
		}
	}
	return 0, fmt.Errorf("etcd has no metric %s", name)
}

// EtcdSize adds up the keys and values that etcd holds now, under a prefix that ends in a slash.
func (c *ControlPlane) EtcdSize(ctx context.Context, prefix string) (size int, _ error) {
	end := strings.TrimSuffix(prefix, "/") + "0" // That is the character after the slash.
	body, err := json.Marshal(map[string][]byte{"key": []byte(prefix), "range_end": []byte(end)})
	if err != nil {
		return 0, err
	}
	if body, err = c.askEtcd(ctx, http.MethodPost, "/v3/kv/range", body); err != nil {
		return 0, err
	}
	var found struct{ KVs []struct{ Key, Value []byte } }
	err = json.Unmarshal(body, &found)
	for _, kv := range found.KVs {
		size += len(kv.Key) + len(kv.Value)
	}
	return size, err
}

// askEtcd sends one request to the first member.
func (c *ControlPlane) askEtcd(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	config, err := c.etcdAuthority.clientConfig(c.etcd[0].client, "maintenance")
	if err != nil {
		return nil, err
	}
	return ask(ctx, config, method, path, body)
}
