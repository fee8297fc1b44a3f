package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/mnemo-operator/mnemo/pkg/client"
)

// lanesPerClient is the number of callers that share one process's Client, and so its patches.
const lanesPerClient = 8

// A clientRole makes calls until its standard input ends, and prints each operation as a line of JSON.
type clientRole struct {
	Kubeconfig, Namespace string
	Seed, Number          int
	Sabotage              sabotage
	DataAPI               bool
	// Large says that the Transcript takes large writes.
	Large bool
	// FrontProxy, if set, takes the calls of the data API to the replicas.
	FrontProxy *frontProxy
}

func (r clientRole) play() error {
	config, err := clientcmd.BuildConfigFromFlags("", r.Kubeconfig)
	if err != nil {
		return err
	}
	klog.SetLogger(logr.Discard()) // client-go logs each response that a deadline cuts short.
	if r.Sabotage != "" {
		config.Wrap(r.Sabotage.wrap)
	}
	if r.FrontProxy != nil {
		wrap, err := r.FrontProxy.wrapper()
		if err != nil {
			return err
		}
		config.Wrap(wrap)
	}
	// The cache is too small for the entities, so that reads race the sweep.
	options := []client.Option{client.WithCacheBytes(192 << 10)}
	if r.DataAPI {
		options = append(options, client.WithDataAPI())
	}
	c, err := client.New(config, options...)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	out := json.NewEncoder(os.Stdout)
	note := func(o operation) {
		mu.Lock()
		defer mu.Unlock()
		_ = out.Encode(o) // Only the end of the test closes the pipe.
	}
	running, stop := context.WithCancel(context.Background())
	defer stop()
	var opened [lanesPerClient]*lane
	for i := range opened {
		if opened[i], err = openLane(running, c, r.Namespace, note); err != nil {
			return err
		}
	}
	var lanes sync.WaitGroup
	for i, l := range opened {
		lanes.Go(func() { r.work(running, l, i) })
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	stop()
	lanes.Wait()
	return err
}

func (r clientRole) work(running context.Context, l *lane, number int) {
	random := rand.New(rand.NewPCG(uint64(r.Seed), uint64(1+r.Number*lanesPerClient+number)))
	lastFixed, lastWrite := call{ID: "none"}, time.Second
	for i := 0; running.Err() == nil; i++ {
		c := drawCall(random, fmt.Sprintf("c%d-%d-%d", r.Number, number, i))
		c.Large = r.Large && c.Verb == add && isTranscript(c.Entity) && random.IntN(30) == 0
		patience := 10 * time.Second
		if random.IntN(20) == 0 {
			// A deadline near the time that a write takes leaves it to chance whether the write lands.
			patience = time.Duration(random.Float64() * float64(lastWrite))
		}
		switch dice := random.IntN(100); {
		case dice < 4 && lastFixed.Fixed:
			c = lastFixed
		case dice < 8:
			c = call{ID: lastFixed.ID, Entity: lastFixed.Entity, Verb: lookUp}
		case dice < 14:
			// The lanes of this number in every process send the same series of fixed requests.
			c = call{ID: fmt.Sprintf("shared-%d-%d", number, i/8), Entity: i / 8 % len(entities), Verb: add, Count: 1, Fixed: true}
		case c.Verb == redact || c.Verb == retract:
			read := l.attempt(call{Entity: c.Entity, Verb: get}, patience)
			if c.Seen = l.seen; !read.answered() || c.Seen.Text == "" {
				continue
			}
			if c.Verb == retract && c.Fixed { // so that it cannot be a no-op, whose receipt no Record would show
				c.Expect = &read.Answer.Sequence
			}
		case dice > 70 && (c.Verb == put || c.Verb == update || c.Verb == remove):
			if l.attempt(call{Entity: c.Entity, Verb: get, Key: c.Key}, patience).answered() {
				c.Seen = l.seen
			}
		case dice < 40 && c.writes():
			if read := l.attempt(call{Entity: c.Entity, Verb: get, Key: c.Key}, patience); read.answered() {
				c.Expect = &read.Answer.Sequence
			}
		}
		o := l.attempt(c, patience)
		for c.Fixed && !o.answered() && running.Err() == nil {
			o = l.attempt(c, 10*time.Second)
		}
		if c.Fixed {
			lastFixed = c
		}
		if c.writes() && o.answered() {
			lastWrite = time.Duration(o.End - o.Start)
		}
	}
}

func drawCall(random *rand.Rand, id string) call {
	c := call{ID: id, Entity: random.IntN(len(entities)), Key: random.IntN(keyCount), Count: 1 + random.IntN(2)}
	switch dice := random.IntN(100); {
	case dice < 2:
		c.Verb = scan
	case dice < 40:
		c.Verb = get
	case isTranscript(c.Entity):
		c.Verb = []verb{add, add, add, add, add, add, add, add, redact, retract}[dice%10]
	case dice < 65:
		c.Verb = add
	case dice < 96:
		c.Verb = []verb{create, put, update}[dice%3]
		c.TTL = []*time.Duration{nil, nil, nil, nil, nil, nil, nil, nil, new(time.Duration), new(time.Second)}[random.IntN(10)]
	default:
		c.Verb = remove
	}
	c.Fixed = c.writes() && random.IntN(3) == 0
	return c
}
