package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// s3Objects is a bucket of any server that speaks S3.
type s3Objects struct {
	client minio.Core
	bucket string
	// prefix is empty, or ends in a slash.
	prefix string
}

func newS3(location *url.URL) (objects, error) {
	query, err := url.ParseQuery(location.RawQuery)
	if err != nil {
		return nil, errors.New("has a query that cannot be read")
	}
	for name := range query {
		if name != "endpoint" && name != "region" {
			return nil, fmt.Errorf("has the parameter %.40q; it takes only endpoint and region", name)
		}
	}
	if s3utils.CheckValidBucketName(location.Host) != nil || location.Port() != "" {
		return nil, errors.New("must name a bucket, as in s3://BUCKET?endpoint=https://HOST:PORT")
	}
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"),
		os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil ||
		strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("needs an endpoint like https://HOST:PORT")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = 2 * patience // It ends a list of which one part hangs.
	transport.MaxIdleConnsPerHost = 64
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: standardCredentials(), Secure: secure, Transport: transport, MaxRetries: 2,
		Region: cmp.Or(query.Get("region"), os.Getenv("AWS_REGION")),
	})
	if err != nil {
		return nil, err
	}
	return s3Objects{*client, location.Host, strings.TrimLeft(path.Clean("/"+location.Path)+"/", "/")}, nil
}

// standardCredentials come from the environment, the shared file, a web identity, the container or the instance.
func standardCredentials() *credentials.Credentials {
	role := new(credentials.IAM)
	if os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" {
		role.Endpoint = cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))
	}
	return credentials.NewChainCredentials([]credentials.Provider{
		new(credentials.EnvAWS), new(credentials.FileAWSCredentials), role,
	})
}

func (s s3Objects) get(ctx context.Context, key string) ([]byte, error) {
	body, _, _, err := s.client.GetObject(ctx, s.bucket, s.prefix+key, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, errNoKey
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxObjectBytes))
}

// put makes one request at any size, since the parts of an upload that broke off would keep text out of a sweep's
// sight. With the MD5, the server refuses data that was damaged on the way.
func (s s3Objects) put(ctx context.Context, key string, data []byte) error {
	options := minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true, DisableContentSha256: true}
	_, err := s.client.Client.PutObject(ctx, s.bucket, s.prefix+key, bytes.NewReader(data), int64(len(data)), options)
	return err
}

func (s s3Objects) list(ctx context.Context, folder string, visit func(string, time.Time)) error {
	options := minio.ListObjectsOptions{Prefix: s.prefix + folder + "/", Recursive: true}
	for object := range s.client.ListObjectsIter(ctx, s.bucket, options) {
		if object.Err != nil {
			return object.Err
		}
		visit(strings.TrimPrefix(object.Key, s.prefix), object.LastModified)
	}
	return ctx.Err() // The iterator just stops when its context ends.
}

func (s s3Objects) delete(ctx context.Context, key string) error {
	err := s.client.RemoveObject(ctx, s.bucket, s.prefix+key, minio.RemoveObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil
	}
	return err
}
