package controlplane

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"
)

// EtcdMetrics returns the first etcd member's metrics, in Prometheus's text format.
func (c *ControlPlane) EtcdMetrics(ctx context.Context) ([]byte, error) {
	return c.askEtcd(ctx, http.MethodGet, "/metrics", nil)
}

// gauge finds the value of a metric that has no labels.
func gauge(metrics []byte, name string) (int64, error) {
	for line := range strings.Lines(string(metrics)) {
		if text, found := strings.CutPrefix(line, name+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return int64(value), err
		}
	}
	return 0, fmt.Errorf("etcd has no metric %s", name)
}

// askEtcd sends one HTTP request to the first member, and returns the body of its answer.
func (c *ControlPlane) askEtcd(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	config, err := c.etcdAuthority.clientConfig(c.etcd[0].client, "maintenance")
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, config.Host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Each call has a certificate, and so a connection, of its own.
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("etcd's %s: %s: %s", path, response.Status, answer)
	}
	return answer, err
}
