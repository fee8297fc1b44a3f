package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAURLIsRefusedWithItsFaultAndWithoutItsSecrets(t *testing.T) {
	for url, fault := range map[string]string{
		"/var/lib/mnemo":                    "must be like",
		"gs://pages":                        "must be like",
		"file://pages":                      "absolute path",
		"s3://":                             "must name a bucket",
		"s3://host:9000/pages":              "must name a bucket",
		"s3://key:hunter2@pages":            "no credentials",
		"s3://pages?secret=hunter2":         `"secret"`,
		"s3://pages?endpoint=host:9000":     "endpoint",
		"s3://pages?endpoint=http://h/path": "endpoint",
	} {
		if err := CheckURL(url); err == nil || !strings.Contains(err.Error(), fault) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, fault)
		}
	}
}

// s3At is a bucket whose every request the handler answers.
func s3At(t *testing.T, handler http.HandlerFunc) objects {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	bucket, err := parse("s3://pages/some/prefix?region=here&endpoint=" + server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return bucket
}

func TestEachFailureIsNamedAndNoneIsAMissingPage(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	for _, answer := range []struct {
		status int
		code   string
		want   Cause
	}{
		{404, "NoSuchKey", ""},
		{404, "NoSuchBucket", Missing},
		{403, "AccessDenied", Denied},
		{403, "QuotaExceeded", Full},
		{507, "XMinioStorageFull", Full},
		{503, "SlowDown", Slow},
		{500, "InternalError", Failing},
		{0, "no answer", Slow},
	} {
		bucket := s3At(t, func(w http.ResponseWriter, r *http.Request) {
			if answer.status == 0 {
				<-r.Context().Done()
				return
			}
			http.Error(w, "<Error><Code>"+answer.code+"</Code></Error>", answer.status)
		})
		var got Cause
		err := newHealth(func(_ string, _ time.Duration, cause Cause) { got = cause }).do(t.Context(), opGet, time.Second, func(ctx context.Context) error {
			_, err := bucket.get(ctx, "key")
			return err
		})
		if got != answer.want || errors.Is(err, errNoKey) != (got == "") {
			t.Errorf("%s: got %q and %v, want %q", answer.code, got, err, answer.want)
		}
	}
}

func TestAFailingOperationRestsAndTheOthersGoOn(t *testing.T) {
	h, tried := newHealth(nil), 0
	for range 100 {
		err := h.do(t.Context(), opPut, patience, func(context.Context) error { tried++; return os.ErrPermission })
		if err == nil || !strings.Contains(err.Error(), "denies") {
			t.Fatal(err)
		}
	}
	succeed := func(context.Context) error { return nil }
	if err := h.do(t.Context(), opDelete, patience, succeed); tried != failuresToRest || err != nil {
		t.Errorf("%d puts were tried, and a delete got %v", tried, err)
	}
	time.Sleep(rest + 10*time.Millisecond)
	if err := h.do(t.Context(), opPut, patience, succeed); err != nil {
		t.Error(err)
	}
}

func TestAWebIdentityIsExchangedForCredentials(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>for-%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, r.FormValue("WebIdentityToken"))
	}))
	defer sts.Close()
	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("the-pod"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::1:role/mnemo", "AWS_ENDPOINT_URL_STS": sts.URL,
		"AWS_ACCESS_KEY_ID": "", "AWS_ACCESS_KEY": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_SECRET_KEY": "", "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, text)
	}
	var seen atomic.Pointer[http.Request]
	bucket := s3At(t, func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r)
		w.WriteHeader(http.StatusNoContent)
	})
	if err := bucket.delete(t.Context(), "key"); err != nil {
		t.Fatal(err)
	}
	if r := seen.Load(); r.URL.Path != "/pages/some/prefix/key" || !strings.Contains(r.Header.Get("Authorization"), "Credential=for-the-pod/") || r.Header.Get("X-Amz-Security-Token") != "session" {
		t.Errorf("the request for %s had %v", r.URL.Path, r.Header)
	}
}
