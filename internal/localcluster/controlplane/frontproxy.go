package controlplane

import "path/filepath"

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
