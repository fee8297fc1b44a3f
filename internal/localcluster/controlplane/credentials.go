package controlplane

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// An Authority signs certificates for clients and for servers on loopback.
type Authority struct {
	// PEM is the authority's own certificate.
	PEM []byte

	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// OpenAuthority loads the authority kept in dir, or makes one there.
// Its certificate is dir/ca.crt.
func OpenAuthority(dir string) (*Authority, error) {
	certFile, keyFile := filepath.Join(dir, "ca.crt"), filepath.Join(dir, "ca.key")
	if _, err := os.Stat(certFile); errors.Is(err, fs.ErrNotExist) {
		if err := createAuthority(dir); err != nil {
			return nil, err
		}
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate authority: %w; delete %s to have a new one made", err, dir)
	}
	certPEM, err := certutil.EncodeCertificates(pair.Leaf)
	return &Authority{PEM: certPEM, certificate: pair.Leaf, key: pair.PrivateKey}, err
}

func createAuthority(dir string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certificate, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "mnemo-" + filepath.Base(dir)}, key)
	if err != nil {
		return err
	}
	pair, err := encodePair(certificate, key)
	if err != nil {
		return err
	}
	return pair.write(dir, "ca")
}

// commonName is the subject of every serving pair.
const commonName = "localhost"

// WriteServingPair writes dir/tls.crt and dir/tls.key, good for a server on loopback, also under
// further names, and as its client.
func (a *Authority) WriteServingPair(dir string, names ...string) error {
	pair, err := a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		DNSNames:    append([]string{"localhost"}, names...),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return err
	}
	return pair.write(dir, "tls")
}

// clientConfig authenticates as user to the server at address, with no client-side rate limit.
func (a *Authority) clientConfig(address, user string, groups ...string) (*rest.Config, error) {
	pair, err := a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host:            "https://" + address,
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: a.PEM, CertData: pair.certificate, KeyData: pair.key},
	}, nil
}

func (a *Authority) issue(template *x509.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template.NotBefore, template.NotAfter = a.certificate.NotBefore, a.certificate.NotAfter
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return keyPair{}, err
	}
	return encodePair(&x509.Certificate{Raw: der}, key)
}

// A keyPair is a certificate and its key, both in PEM.
type keyPair struct{ certificate, key []byte }

func encodePair(certificate *x509.Certificate, key crypto.PrivateKey) (keyPair, error) {
	certPEM, certErr := certutil.EncodeCertificates(certificate)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return keyPair{certificate: certPEM, key: keyPEM}, errors.Join(certErr, keyErr)
}

// write stores the key first, so that a certificate on disk always has one.
func (p keyPair) write(dir, name string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(dir, name+".key"), p.key, 0o600); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, name+".crt"), p.certificate, 0o600)
}

// WriteKubeconfig writes config as a self-contained kubeconfig that only its owner can read.
// The namespace, which may be empty, becomes the context's.
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	const name = "mnemo-local"
	content, err := clientcmd.Write(api.Config{
		Clusters: map[string]*api.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*api.AuthInfo{name: {
			ClientCertificateData: config.CertData,
			ClientKeyData:         config.KeyData,
			Token:                 config.BearerToken,
		}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600)
}
