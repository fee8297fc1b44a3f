package dataapi_test

import (
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// A feed is an open log.
type feed struct {
	caller
	next   func() (testenv.ServerSentEvent, bool)
	lastID string
}

func (c caller) follow(path, lastID string) *feed {
	c.Helper()
	if lastID != "" {
		c.header = http.Header{"Last-Event-Id": {lastID}}
	}
	response, err := c.open(path, nil)
	c.must(err)
	if kind := response.Header.Get("Content-Type"); kind != "text/event-stream" {
		c.Fatalf("%s: %s with %s", path, response.Status, kind)
	}
	next, stop := iter.Pull(testenv.ServerSentEvents(response.Body))
	c.Cleanup(func() {
		_ = response.Body.Close()
		stop()
	})
	return &feed{caller: c, next: next}
}

// expect takes an event for each list of parts that it must contain, and returns the last.
func (f *feed) expect(events ...[]string) (data string) {
	f.Helper()
	for _, parts := range events {
		event, open := f.next()
		if !open {
			f.Fatalf("the feed ended before %q", parts)
		}
		f.lastID, data = event.ID, event.Data
		f.contains(event.Name+" "+data, parts...)
	}
	return data
}

func has(parts ...string) []string { return parts }

func TestAFeedGivesEachCommitOnceAndInOrder(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	c.ok("memories/alice/changes?create=true", creating("before"))
	live := c.follow("memories/alice/log", "")
	live.expect(has(`"sequence":1}`, `"baseline":true`))
	const commits = 120
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			for _, text := range numbered(fmt.Sprint(w), commits/4) {
				if got := c.try("memories/alice/changes", creating(text)); got.code != http.StatusOK {
					t.Error(got.text)
				}
			}
		})
	}
	// The second reader hangs up after every few events, and so resumes both within the journal and across folds.
	resuming := c.follow("memories/alice/log?after=1", "")
	for sequence := 2; sequence < 2+commits; sequence++ {
		want := live.expect(has(fmt.Sprintf(`"sequence":%d}`, sequence), `"user":"admin"`, `"action":"create"`))
		if resuming.expect(has(want)); sequence%25 == 0 {
			resuming = c.follow("memories/alice/log?after=1", resuming.lastID)
		}
	}
	writers.Wait()
	env.Kubectl(t, c.namespace).Run("delete", "memories/alice")
	live.expect(has("error", `"reason":"NotFound"`))
	c.ok("memories/alice/changes?create=true", creating(numbered("namesake", 2*commits)...))
	c.follow("memories/alice/log", resuming.lastID).expect(has(`"baseline":true,"gap":true`))
}

func TestAResumedFeedShowsNoErasedTextAndSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	for _, change := range []string{
		`"create", "key": "kept", "value": {"content": "one", "metadata": {"n": 1}}`,
		`"update", "key": "kept", "value": {"content": "two", "metadata": {"n": 2}}`,
		`"create", "key": "gone", "value": {"content": "secret"}, "reason": "secret"`,
	} {
		c.ok("memories/alice/changes?create=true", `{"changes": [{"action": `+change+`}]}`)
	}
	c.follow("memories/alice/log?after=0", "").expect(has(`"metadata":{"n":1}`), has(`"metadata":{"n":2}`), has("secret"))
	c.fold(v1alpha1.KindMemories, "alice")
	c.ok("memories/alice/changes", `{"changes": [{"action": "delete", "key": "gone"}]}`)
	c.follow("memories/alice/log?after=0", "").expect(
		has(`"content":"one","partial":true}`), has(`"content":"two","metadata":{"n":2}}`), has(`"key":"gone","erased":true}`), has(`"action":"delete"`))

	c.ok("transcripts/chat/messages?create=true", saying("hello", "secret", "secret too"))
	live := c.follow("transcripts/chat/log", "")
	c.ok("transcripts/chat/redactions", `{"redact": [{"index": 1}]}`)
	c.ok("transcripts/chat/redactions", `{"retract": {"from": 2}}`)
	erasures := [][]string{has(`"redacted":[{"index":1`), has(`"retracted":{"start":2,"count":1}`)}
	live.expect(append([][]string{has(`"baseline":true,"range":{"start":0,"count":3}`)}, erasures...)...)
	resumed := c.follow("transcripts/chat/log?after=0", "")
	if appended := resumed.expect(has(`"content":"hello"`, `"content":"[redacted]"`)); strings.Contains(appended, "secret") {
		t.Errorf("got %s", appended)
	}
	resumed.expect(erasures...)

	env.Kubectl(t, c.namespace).Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: Memories, metadata: {name: bare}, spec: {history: {limit: 0}}}`)
	c.ok("memories/bare/changes", creating("unrecorded"))
	c.fold(v1alpha1.KindMemories, "bare")
	for _, after := range []string{"0", "7"} {
		c.follow("memories/bare/log?after="+after, "").expect(has(`"sequence":1}`, `"baseline":true,"gap":true`))
	}
}

func TestAFeedEndsWhenItsReaderLosesTheRight(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newAdmin(t)
	c.ok("memories/alice/changes?create=true", "{}")
	followed := c.as("reader", route("get", "memories/log")).follow("memories/alice/log", "")
	followed.expect(has("baseline"))
	env.Kubectl(t, c.namespace).Run("delete", "rolebindings", "--all")
	time.Sleep(11 * time.Second) // The manager remembers a right for 10 s, and a heartbeat comes after 15.
	c.ok("memories/alice/changes", creating("Not for the reader."))
	followed.expect(has("error", `"reason":"Forbidden"`))
}
