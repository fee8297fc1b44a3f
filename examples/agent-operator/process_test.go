package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
	"k8s.io/client-go/rest"
)

// operatorVariable makes the test binary run as the operator, with the orders that it holds.
const operatorVariable = "AGENT_OPERATOR_TEST_ORDERS"

type orders struct {
	Host      string
	TLS       rest.TLSClientConfig
	Token     string
	Namespace string
	// KillAfter is the number of steps after which the process kills itself, or 0.
	KillAfter int64
}

// runOperator is the real operator, in which every write and every model call is a step.
func runOperator(encoded string) error {
	var o orders
	if err := json.Unmarshal([]byte(encoded), &o); err != nil {
		return err
	}
	var steps atomic.Int64
	step := func(name string) {
		fmt.Println(name)
		if steps.Add(1) == o.KillAfter {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
	}
	config := &rest.Config{Host: o.Host, TLSClientConfig: o.TLS, BearerToken: o.Token, QPS: -1}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return steppingTransport{next, step} })
	return serve(context.Background(), config, o.Namespace, fickleModel{step})
}

type steppingTransport struct {
	next http.RoundTripper
	step func(string)
}

// RoundTrip ends a step when a write has been made, and before the operator hears of it.
func (s steppingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if request.Method != http.MethodGet && err == nil && response.StatusCode < http.StatusMultipleChoices {
		s.step(request.Method)
	}
	return response, err
}

// fickleModel answers differently in each process, as a real model would.
type fickleModel struct{ step func(string) }

func (m fickleModel) say(step, text string) string {
	m.step(step)
	return fmt.Sprintf("%s (process %d)", text, os.Getpid())
}

func (m fickleModel) Answer(_ context.Context, _ Knowledge, prompt string) (string, error) {
	return m.say("answer", "answer to "+prompt), nil
}

func (m fickleModel) Learn(_ context.Context, _ Knowledge, _, answer string) ([]string, error) {
	return []string{m.say("learn", "learned from "+answer)}, nil
}

func (m fickleModel) Summarize(_ context.Context, _ string, messages []mnemo.StoredMessage) (string, error) {
	return m.say("summarize", fmt.Sprintf("summary of %d", len(messages))), nil
}

// An operator is a process that ends with the test at the latest.
type operator struct {
	exited <-chan struct{}
	// stop kills the process if it still runs, and returns the steps that it made.
	stop func() string
}

func startOperator(t *testing.T, namespace string, killAfter int64) operator {
	t.Helper()
	config, err := env.ConfigFor(operatorUser)
	must(t, err)
	encoded, err := json.Marshal(orders{config.Host, config.TLSClientConfig, config.BearerToken, namespace, killAfter})
	must(t, err)
	self, err := os.Executable()
	must(t, err)

	ctx, kill := context.WithCancel(t.Context())
	var steps bytes.Buffer
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), operatorVariable+"="+string(encoded)), &steps, t.Output()
	must(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It is always killed.
		close(exited)
	}()
	stop := func() string {
		kill()
		<-exited
		return steps.String()
	}
	t.Cleanup(func() { stop() })
	return operator{exited, stop}
}
