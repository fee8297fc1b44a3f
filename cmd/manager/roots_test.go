package main

import (
	"crypto/x509"
	"os"
	"os/exec"
	"testing"
)

func TestPublicAuthoritiesAreKnownWhereTheSystemHasNone(t *testing.T) {
	if os.Getenv("SSL_CERT_FILE") != os.DevNull { // A process reads its authorities once, so this takes a new one.
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "SSL_CERT_FILE="+os.DevNull, "SSL_CERT_DIR="+t.TempDir())
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	if roots, err := x509.SystemCertPool(); err != nil || roots.Equal(x509.NewCertPool()) {
		t.Errorf("no authority is known: %v", err)
	}
}
