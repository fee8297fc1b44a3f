package client_test

import (
	"testing"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }
