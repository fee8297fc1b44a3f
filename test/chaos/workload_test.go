package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// A workload is the client processes of one run, and all that they and a watcher have seen.
type workload struct {
	cluster   *cluster
	namespace string
	clients   []*child
	// own makes the run's last calls.
	own *lane
	// large is true if the Transcript is in the bucket, and gets large writes.
	large bool
	// stopMoving ends the moves, and returns how many were begun.
	stopMoving func() int

	mu      sync.Mutex
	history []operation
	answers int
	watched [][]client.Event
}

func startWorkload(t *testing.T, c *cluster, seed int, sabotage sabotage) *workload {
	w := &workload{cluster: c, namespace: c.Namespace(t), watched: make([][]client.Event, len(entities))}
	connection, err := client.New(c.Config())
	check(t, err)
	testenv.Eventually(t, func() (err error) {
		w.own, err = openLane(t.Context(), connection, w.namespace, w.note)
		return err
	})
	if sabotage == "" {
		w.startMoving(t, seed)
	}
	var watchers sync.WaitGroup
	t.Cleanup(watchers.Wait)
	for entity, h := range w.own.handles {
		watchers.Go(func() {
			switch m, ok := h.(*client.Memories[any]); {
			case ok && entity == 0:
				follow(t, w, entity, followLog(t.Context(), testenv.API(t, c.Config()), m.Ref()), func(e client.Event) client.Event { return e })
			case ok:
				follow(t, w, entity, m.Watch(t.Context()), func(e client.MemoriesEvent[any]) client.Event { return e.Event })
			default:
				follow(t, w, entity, h.(*client.Transcript).Watch(t.Context()), func(e client.TranscriptEvent) client.Event { return e.Event })
			}
		})
	}
	for _, each := range w.clientRoles(t, seed, sabotage) {
		// No fault may come before a client's first call, since a client that cannot open its entities gives up.
		starting, started := context.WithCancel(t.Context())
		process, err := spawn(t.Context(), role{Client: &each}, os.Stderr, func(_ *child, line []byte) {
			started()
			var o operation
			if err := json.Unmarshal(line, &o); err != nil {
				o.Answer.Status, o.Error = broken, fmt.Sprintf("a client printed %q", line)
			}
			w.note(o)
		})
		check(t, err)
		w.clients = append(w.clients, process)
		select {
		case <-starting.Done():
		case <-process.exited:
			t.Fatalf("a client ended before its first call: %v", process.err)
		}
	}
	return w
}

func follow[E any](t *testing.T, w *workload, entity int, events iter.Seq2[E, error], common func(E) client.Event) {
	for event, err := range events {
		if err != nil {
			if !errors.Is(err, context.Canceled) {
				t.Errorf("the watch of %s ended: %v", entities[entity], err)
			}
			return
		}
		w.mu.Lock()
		w.watched[entity] = append(w.watched[entity], common(event))
		w.mu.Unlock()
	}
}

func (w *workload) note(o operation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, o)
	if o.answered() {
		w.answers++
	}
}

func (w *workload) answered() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.answers
}

// awaitAnswers fails only if the answers stop, however slowly they come.
func (w *workload) awaitAnswers(t *testing.T, count int) {
	t.Helper()
	for goal := w.answered() + count; w.answered() < goal; {
		next := min(goal, w.answered()+100)
		testenv.Eventually(t, func() error {
			if w.answered() < next {
				return errors.New("the clients get no answers")
			}
			return nil
		})
	}
}

// finish stops the clients, and returns once every commit has its Record and has been watched.
func (w *workload) finish(t *testing.T) outcome {
	for _, process := range w.clients {
		check(t, process.input.Close())
	}
	for _, process := range w.clients {
		<-process.exited
		check(t, process.err)
	}
	if w.stopMoving != nil {
		w.finishMoving(t)
	}
	// A last fold and a last delete make the leader clear away what its predecessors left, as its periodic inspection would.
	for entity := range entities {
		closing := []call{{Verb: add, Count: 16, Fixed: true}, {Verb: create, Fixed: true}, {Verb: remove, Fixed: true}, {Verb: scan}}
		if isTranscript(entity) {
			closing = slices.Delete(closing, 1, 3)
			closing[0].Large = w.large
		}
		for _, c := range closing {
			c.ID, c.Entity, c.Key = fmt.Sprintf("closing-%d-%s", entity, c.Verb), entity, closingKey
			testenv.Eventually(t, func() error {
				if o := w.own.attempt(c, time.Minute); !o.answered() {
					return errors.New(o.Error)
				}
				return nil
			})
		}
	}
	var result outcome
	testenv.Eventually(t, func() (err error) {
		result, err = w.collect(t.Context())
		return err
	})
	return result
}
