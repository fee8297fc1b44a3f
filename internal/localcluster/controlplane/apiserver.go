package controlplane

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/util/keyutil"
)

func (c *ControlPlane) startAPIServer(ctx context.Context) error {
	address, err := c.apiAddress(ctx)
	if err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	c.address = address
	if c.admin, err = c.ConfigFor("admin", "system:masters"); err != nil {
		return err
	}
	tokenKey := c.path("pki", "service-account.key")
	if _, _, err := keyutil.LoadOrGenerateKeyFile(tokenKey); err != nil {
		return err
	}
	endpoints := make([]string, len(c.etcd))
	for i, m := range c.etcd {
		endpoints[i] = "https://" + m.client
	}
	frontProxy, err := FrontProxyFlags(c.path("pki", "front-proxy"))
	if err != nil {
		return err
	}
	args := []string{
		"--bind-address=" + host,
		"--secure-port=" + port,
		// Nothing runs in Pods, and with no advertised address it needs a default route to start.
		"--advertise-address=" + host,
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file=" + c.path("pki", "cluster", "tls.crt"),
		"--tls-private-key-file=" + c.path("pki", "cluster", "tls.key"),
		"--client-ca-file=" + c.path("pki", "cluster", "ca.crt"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + tokenKey,
		"--service-account-signing-key-file=" + tokenKey,
		"--etcd-servers=" + strings.Join(endpoints, ","),
		"--etcd-cafile=" + c.path("pki", "etcd", "ca.crt"),
		"--etcd-certfile=" + c.path("pki", "etcd", "tls.crt"),
		"--etcd-keyfile=" + c.path("pki", "etcd", "tls.key"),
	}
	for name, value := range frontProxy {
		args = append(args, "--"+name+"="+value)
	}
	c.apiServer = c.server("kube-apiserver", append(args, c.options.APIServerArgs...)...)
	return c.runAPIServer(ctx)
}

// apiAddress keeps the last start's address while it is free, so that copies of the kubeconfig go on working.
func (c *ControlPlane) apiAddress(ctx context.Context) (string, error) {
	file := c.path("data", "port")
	if port, err := os.ReadFile(file); err == nil && len(port) > 0 {
		if address := net.JoinHostPort("127.0.0.1", string(port)); checkFree(ctx, address) == nil {
			return address, nil
		}
	}
	address, err := FreeAddress(ctx)
	if err != nil {
		return "", err
	}
	_, port, _ := strings.Cut(address, ":")
	return address, renameio.WriteFile(file, []byte(port), 0o600)
}

func (c *ControlPlane) runAPIServer(ctx context.Context) error {
	if err := c.apiServer.start(); err != nil {
		return err
	}
	if err := c.apiServer.await(ctx, c.admin, "/readyz"); err != nil {
		return err
	}
	return c.apiServer.await(ctx, c.admin, "/api/v1/namespaces/default")
}

// RestartAPIServer kills kube-apiserver, starts it at the same address and waits until it is ready.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apiServer.kill()
	return c.runAPIServer(ctx)
}

// FrontProxyFlags returns the flags, by name, with which a kube-apiserver can serve aggregated APIs. It keeps the
// front proxy's certificate in dir, under an authority of its own, so that no user's certificate passes for it.
func FrontProxyFlags(dir string) (map[string]string, error) {
	authority, err := OpenAuthority(dir)
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"proxy-client-cert-file":             filepath.Join(dir, "tls.crt"),
		"proxy-client-key-file":              filepath.Join(dir, "tls.key"),
		"requestheader-client-ca-file":       filepath.Join(dir, "ca.crt"),
		"requestheader-allowed-names":        commonName,
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",
	}, authority.WriteServingPair(dir)
}

// FrontProxyCredentials returns the files of the certificate and the key by which the manager knows the API server.
func (c *ControlPlane) FrontProxyCredentials() (certificate, key string) {
	return c.path("pki", "front-proxy", "tls.crt"), c.path("pki", "front-proxy", "tls.key")
}
