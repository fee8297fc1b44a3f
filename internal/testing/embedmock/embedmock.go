// Package embedmock is a server with OpenAI's embeddings API and no model, which a test can make misbehave.
//
// Each word has a direction of its own, and a text has the sum of those of its words. So two texts are close only
// if they share words, or words that are Synonyms.
package embedmock

import (
	"encoding/json"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Synonyms gives some words the direction of another, and more weight than any other word has.
var Synonyms = map[string]string{
	"snacks": "food", "peanuts": "food",
	"bicycle": "cycling", "pedals": "cycling",
	"physician": "care", "doctor": "care",
}

const synonymWeight = 8

// Behaviour is how a Server answers. The zero Behaviour is a server that works.
type Behaviour struct {
	// Dimensions is 384 by default.
	Dimensions int
	// Delay comes before each answer. So does Hold, until it is closed.
	Delay time.Duration
	Hold  chan struct{}
	// Status, if set, is asked for the status of each call. 0 means 200.
	Status func(inputs []string) int
	// RetryAfter is that header of a failure.
	RetryAfter string
	// Reversed lists the vectors from the last to the first.
	Reversed bool
}

// Call is a request that a Server has got.
type Call struct {
	Model, Authorization string
	Inputs               []string
	// Answered is true once it has got its vectors.
	Answered bool
}

// Server listens on loopback. It is safe for concurrent use.
type Server struct {
	// URL is the base of the API.
	URL    string
	server *httptest.Server

	mu        sync.Mutex
	behaviour Behaviour
	calls     []*Call
}

// Start returns a Server, which the caller must Close.
func Start() *Server {
	s, mux := new(Server), http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", s.answer)
	s.server = httptest.NewServer(mux)
	s.URL = s.server.URL + "/v1"
	return s
}

// Close stops the Server.
func (s *Server) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
}

// Behave sets how the next calls are answered.
func (s *Server) Behave(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// Calls lists the requests so far.
func (s *Server) Calls() (calls []Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.calls {
		calls = append(calls, *call)
	}
	return calls
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Input []string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || slices.Contains(request.Input, "") {
		http.Error(w, "bad input", http.StatusBadRequest)
		return
	}
	call := &Call{Model: request.Model, Authorization: r.Header.Get("Authorization"), Inputs: request.Input}
	s.mu.Lock()
	b := s.behaviour
	s.calls = append(s.calls, call)
	s.mu.Unlock()
	if !b.wait(r.Context().Done()) {
		return
	}
	if b.Status != nil {
		if status := b.Status(call.Inputs); status != 0 {
			w.Header().Set("Retry-After", b.RetryAfter)
			http.Error(w, "cannot embed "+call.Inputs[0], status) // as some servers do, it repeats the input
			return
		}
	}
	type datum struct {
		Index     int   `json:"index"`
		Embedding []int `json:"embedding"`
	}
	data := make([]datum, len(call.Inputs))
	for i, input := range call.Inputs {
		data[i] = datum{i, Embed(call.Model, input, b.Dimensions)}
	}
	if b.Reversed {
		slices.Reverse(data)
	}
	s.mu.Lock()
	call.Answered = true
	s.mu.Unlock()
	_ = json.NewEncoder(w).Encode(map[string][]datum{"data": data}) // It fails only if the caller has gone.
}

// wait reports whether the caller is still there.
func (b Behaviour) wait(gone <-chan struct{}) bool {
	if b.Hold != nil {
		select {
		case <-b.Hold:
		case <-gone:
		}
	}
	select {
	case <-time.After(b.Delay):
		return true
	case <-gone:
		return false
	}
}

// Embed is the vector of a text. Each model has other directions.
func Embed(model, text string, dimensions int) []int {
	if dimensions == 0 {
		dimensions = 384
	}
	sum := make([]int, dimensions)
	sum[0] = 1 // so that a text with no words has a direction too
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isBreak) {
		weight := 2
		if shared, found := Synonyms[word]; found {
			word, weight = shared, 2*synonymWeight
		}
		hash := fnv.New64()
		hash.Write([]byte(model + " " + word))
		random, bits := rand.NewPCG(hash.Sum64(), 0), uint64(0)
		for i := range sum {
			if i%64 == 0 {
				bits = random.Uint64()
			}
			sum[i] += weight * (int(bits>>(i%64)&1)*2 - 1)
		}
	}
	return sum
}
