// Package e2e_test uses Mnemo as its users do: through the real kubectl, API server and webhook.
package e2e_test

import (
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

// With an S3 server, every entity is in its bucket.
func TestMain(m *testing.M) {
	env.Main(m, func(o *testenv.Options) {
		if o.Manager.PageGrace = 4 * time.Second; s3server.Wanted() {
			testenv.InBucket(o)
		}
	})
}
