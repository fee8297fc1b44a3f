package dataapi_test

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

type endless struct{}

func (endless) Read(into []byte) (int, error) { return copy(into, strings.Repeat(" ", len(into))), nil }

func TestABodyOverTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	padded := func(size int) string { return "{" + strings.Repeat(" ", size-2) + "}" }
	c.ok("memories/alice/changes?create=true", padded(50<<20))
	c.refused("memories/alice/changes", padded(50<<20+1), "400 TooLarge")
	c.refused("memories/alice/mcp", padded(2<<20+1), "400 TooLarge") // Only a write may be large.

	response, err := c.open("memories/alice/changes", io.LimitReader(endless{}, 1<<30)) // It announces no length.
	c.must(err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	c.contains(string(text), "TooLarge")
}

func TestABodyThatNeverEndsIsGivenUp(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newAdmin(t).asFrontProxy() // The API server would hold the answer back until the body ends.
	body, sender := io.Pipe()
	defer sender.Close()
	go func() { _, _ = io.WriteString(sender, `{"changes": [`) }()
	began := time.Now()
	response, err := c.open("memories/alice/changes", body)
	c.must(err)
	defer response.Body.Close()
	if took := time.Since(began); response.StatusCode != http.StatusBadRequest || took > 30*time.Second {
		t.Errorf("got %s after %s", response.Status, took)
	}
}

func TestASlowReaderHoldsUpNobodyAndIsCutOff(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newAdmin(t)
	c.ok("transcripts/chat/messages?create=true", "{}")
	slow, quick := c.follow("transcripts/chat/log", ""), c.follow("transcripts/chat/log", "")
	quick.expect(has("baseline"))
	// This is more than the buffers of both connections take, at 4 MiB each.
	const commits = 30
	for i, text := range numbered(strings.Repeat("x", 480<<10), commits) {
		c.write("transcripts/chat/messages", saying(text))
		quick.expect(has(fmt.Sprintf(`"sequence":%d}`, i+1)))
	}
	c.follow("transcripts/chat/log?after=0", "").expect(has(`"gap":true`)) // It is too much to replay, too.
	c.follow("transcripts/chat/log?after=15", "").expect(has(`"sequence":16}`))
	time.Sleep(16 * time.Second) // Only reading could show that the feed has been cut, and that would keep it alive.
	for range 1 + commits {
		if _, open := slow.next(); !open {
			return
		}
	}
	t.Error("the manager kept every event for a reader that took none")
}

func TestOpenFeedsAreBoundedForEachNamespace(t *testing.T) {
	// It is not parallel, since it takes half of the feeds that there are.
	c, neighbour := newAdmin(t), newAdmin(t)
	for _, user := range []caller{c, neighbour} {
		user.ok("memories/alice/changes?create=true", "{}")
	}
	before := heapInUse()
	const allowed = 1024
	feeds := make([]*feed, allowed)
	for i := range feeds {
		feeds[i] = c.follow("memories/alice/log", "")
		feeds[i].expect(has("baseline"))
	}
	c.refused("memories/alice/log", "", "429 Busy")
	neighbour.follow("memories/alice/log", "").expect(has("baseline"))

	c.ok("memories/alice/changes", creating("for everyone"))
	for _, f := range feeds {
		f.expect(has("for everyone"))
	}
	grown := heapInUse() - before
	if t.Logf("%d feeds and their readers take %d MiB", allowed, grown>>20); grown > 100<<20 {
		t.Error("that is too much")
	}
}

// heapInUse includes the manager's, which runs in this process.
func heapInUse() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc + memory.StackInuse)
}

func TestCallsAreBoundedForEachNamespace(t *testing.T) {
	// It is not parallel, since it takes half of the calls that there are.
	c, neighbour := newAdmin(t), newAdmin(t)
	c.ok("memories/alice/changes?create=true", "{}")
	var waiting sync.WaitGroup
	defer waiting.Wait()
	const allowed = 512
	direct := c.asFrontProxy() // The API server would hold the answer back until the body ends.
	direct.ok("memories/alice/items", "")
	answers := make(chan *http.Response, allowed+1)
	for range allowed + 1 { // No body ends, so each call keeps its place, and only the one too many is answered.
		body, sender := io.Pipe()
		defer sender.Close()
		waiting.Go(func() {
			go func() { _, _ = io.WriteString(sender, "{") }()
			response, err := direct.open("memories/alice/changes", body)
			if answers <- response; err == nil {
				_ = body.Close() // Closing the answer waits for the sender of the body.
				_ = response.Body.Close()
			}
		})
	}
	if first := <-answers; first == nil || first.StatusCode != http.StatusTooManyRequests {
		t.Fatalf("the first answer is %v", first)
	}
	if got := c.try("memories/alice/items", ""); got.cause() != "429 Busy" || got.header.Get("Retry-After") == "" {
		t.Errorf("a further call got %s, with the headers %v", got.text, got.header)
	}
	neighbour.ok("memories/alice/changes?create=true", creating("Likes tea."))
}
