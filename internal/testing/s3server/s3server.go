// Package s3server runs a real S3 server on loopback, for the tests and the benchmark that ask for one.
package s3server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
)

// Variable has the path of MinIO's server program. Without it, nothing starts an S3 server.
const Variable = "MNEMO_TEST_MINIO"

const user, password, bucket = "mnemo", "not-a-secret", "mnemo"

// Wanted reports whether Variable is set.
func Wanted() bool { return os.Getenv(Variable) != "" }

// A Server has one bucket. It can be killed and started again.
type Server struct {
	dir, address string
	client       *minio.Client
	process      *exec.Cmd
}

// Start keeps the server's data and log in dir. It puts the credentials in this process's environment, where a manager
// finds them before it would look anywhere else.
func Start(ctx context.Context, dir string) (*Server, error) {
	address, err := controlplane.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, address: address}
	options := &minio.Options{Creds: credentials.NewStaticV4(user, password, ""), Region: "us-east-1"}
	if s.client, err = minio.New(address, options); err != nil {
		return nil, err
	}
	err = errors.Join(os.Setenv("AWS_ACCESS_KEY_ID", user), os.Setenv("AWS_SECRET_ACCESS_KEY", password),
		s.Restart(ctx))
	if err == nil {
		err = s.client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
	}
	if err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

// URL is for the manager's --bucket.
func (s *Server) URL() string {
	return fmt.Sprintf("s3://%s/pages?region=us-east-1&endpoint=http://%s", bucket, s.address)
}

// Restart starts the server after Kill, and returns once it takes writes.
func (s *Server) Restart(ctx context.Context) error {
	log, err := os.Create(filepath.Join(s.dir, "s3.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	// Kill ends it, and the context only bounds the start.
	process := exec.CommandContext(context.WithoutCancel(ctx), os.Getenv(Variable), "server", "--quiet",
		"--address", s.address, "--certs-dir", filepath.Join(s.dir, "s3-certs"), filepath.Join(s.dir, "s3"))
	process.Env = []string{
		"MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password, "MINIO_BROWSER=off", "MINIO_UPDATE=off",
		"HOME=" + s.dir,
	}
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return fmt.Errorf("starting $%s: %w", Variable, err)
	}
	s.process = process
	if err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, s.isReady); err != nil {
		return fmt.Errorf("waiting for the S3 server, whose log is %s: %w", log.Name(), err)
	}
	return nil
}

func (s *Server) isReady(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+"/minio/health/cluster", nil)
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, nil
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}

// Kill ends the server at once. It does nothing to a nil Server, or to one that is not running.
func (s *Server) Kill() {
	if s != nil && s.process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait() // Both only say that it has ended.
		s.process = nil
	}
}

// Each visits every object of the bucket, as it is stored.
func (s *Server) Each(ctx context.Context, visit func(key string, size int64, read func() ([]byte, error))) error {
	for object := range s.client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Recursive: true}) {
		if object.Err != nil {
			return object.Err
		}
		visit(object.Key, object.Size, func() ([]byte, error) {
			body, err := s.client.GetObject(ctx, bucket, object.Key, minio.GetObjectOptions{})
			if err != nil {
				return nil, err
			}
			defer body.Close()
			return io.ReadAll(body)
		})
	}
	return ctx.Err()
}
