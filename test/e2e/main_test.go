// Package e2e_test uses Mnemo as its users do: through the real kubectl, API server and webhook.
package e2e_test

import (
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

func TestMain(m *testing.M) {
	env.Main(m, func(o *testenv.Options) { o.Manager.PageGrace = 4 * time.Second })
}
