package controlplane

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"k8s.io/client-go/rest"
)

// EtcdMetrics returns the first etcd member's metrics, in Prometheus's text format.
func (c *ControlPlane) EtcdMetrics(ctx context.Context) ([]byte, error) {
	config, err := c.etcdAuthority.clientConfig(c.etcd[0].client, "metrics")
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/metrics", nil)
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
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("etcd's metrics: %s", response.Status)
	}
	return io.ReadAll(response.Body)
}
