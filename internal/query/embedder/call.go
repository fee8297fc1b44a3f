package embedder

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

const (
	// batchSize is the most that Text Embeddings Inference takes by default.
	batchSize = 32
	// maxAnswerBytes has room for a batch of the longest vectors, indented.
	maxAnswerBytes = 16 << 20
	// longestPause bounds a Retry-After.
	longestPause = 10 * time.Minute
)

// CallError is a call that gave no vectors.
type CallError struct {
	// Pause is how long the server has asked to be left alone, or 0.
	Pause time.Duration
	// Detail is for the manager's log. It may have the server's address, and never has a tenant's text.
	Detail string

	cause  string
	status int
}

func (f *CallError) Error() string { return "the embedder " + f.cause }

// AsCallError returns nil for any other error.
func AsCallError(err error) *CallError {
	failure, _ := errors.AsType[*CallError](err)
	return failure
}

// isRefusal reports whether the input may be the cause. llama.cpp answers 500 to one that is too long.
func (f *CallError) isRefusal() bool {
	switch f.status {
	case http.StatusOK, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
		http.StatusInternalServerError:
		return true
	}
	return false
}

// A request is one call.
type request struct {
	purpose, prefix string
	inputs          []string
	timeout         time.Duration
	// quotable marks inputs that are nobody's, so that an answer which repeats them may be logged.
	quotable bool
}

// call returns a vector for each input, in their order and all of one length. Its error is a CallError, or that of ctx.
func (e *Embedder) call(ctx context.Context, r request) ([]vector.Vector, error) {
	timed, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	started := time.Now()
	vectors, failure := e.post(timed, r)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	e.answered(r.purpose, time.Since(started), failure != nil)
	if failure == nil {
		e.dimensions.Store(int64(vectors[0].Dimensions()))
		return vectors, nil
	}
	if timed.Err() != nil {
		failure = &CallError{cause: "did not answer within " + r.timeout.String()}
	}
	e.lastFailure.Store(failure)
	return nil, failure
}

func (e *Embedder) post(ctx context.Context, r request) ([]vector.Vector, *CallError) {
	message, err := e.message(ctx, r)
	if err != nil {
		return nil, &CallError{cause: "cannot be called; the manager's log says why", Detail: err.Error()}
	}
	response, err := e.client.Do(message)
	if err != nil {
		return nil, &CallError{cause: "cannot be reached", Detail: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, &CallError{cause: "broke off its answer", Detail: err.Error()}
	}
	failure := &CallError{status: response.StatusCode}
	if failure.status != http.StatusOK {
		failure.cause = fmt.Sprintf("answered %d %s", failure.status, http.StatusText(failure.status))
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
		failure.Pause = min(time.Duration(seconds)*time.Second, longestPause)
	} else if vectors, ok := parseAnswer(body, len(r.inputs)); ok {
		return vectors, nil
	} else {
		failure.cause = "did not answer with one vector for each input"
	}
	if r.quotable {
		failure.Detail = fmt.Sprintf("%.300q", body)
	}
	return nil, failure
}

// message sends no more than every server takes: vLLM, for one, refuses a number of dimensions for most models.
func (e *Embedder) message(ctx context.Context, r request) (*http.Request, error) {
	inputs := make([]string, len(r.inputs))
	for i, input := range r.inputs {
		inputs[i] = r.prefix + input
	}
	body, err := json.Marshal(struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{e.options.Model, inputs})
	if err != nil {
		return nil, err
	}
	message, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	message.Header.Set("Content-Type", "application/json")
	key, err := e.options.key()
	if key != "" {
		message.Header.Set("Authorization", "Bearer "+key)
	}
	return message, err
}

// parseAnswer places each vector by its index, since the list may be in any order.
func parseAnswer(body []byte, inputs int) ([]vector.Vector, bool) {
	var answer struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float64 `json:"embedding"`
		} `json:"data"`
	}
	if json.Unmarshal(body, &answer) != nil || len(answer.Data) != inputs {
		return nil, false
	}
	vectors := make([]vector.Vector, inputs)
	for _, d := range answer.Data {
		v, ok := vector.Quantize(d.Embedding)
		isFree := d.Index >= 0 && d.Index < inputs && vectors[d.Index].Dimensions() == 0
		if !ok || !isFree || len(d.Embedding) != len(answer.Data[0].Embedding) {
			return nil, false
		}
		vectors[d.Index] = v
	}
	return vectors, true
}
