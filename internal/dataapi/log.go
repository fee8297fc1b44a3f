package dataapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/dataapi/feed"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

const (
	// feedLife makes a reader connect again, since only the API server can tell that its credentials have ended.
	feedLife = 30 * time.Minute
	// heartbeat is how often a feed shows that it is alive, and checks that the caller may still read it.
	heartbeat = 15 * time.Second
)

type logQuery struct {
	After   *int64 `query:"after" minimum:"0" description:"Start with the commit after this sequence, not a baseline."`
	Seconds *int32 `query:"timeoutSeconds" minimum:"1" description:"End the feed after this long."`
}

// EventStream is the answer of a feed: server-sent events, each of whose data is a shape.Event.
type EventStream struct{}

func (EventStream) isStreamed() {}

// A follower is a feed and how far its reader has come.
type follower struct {
	*call
	// uid is the head's. A restored entity or a namesake has another, and may differ at the same sequence.
	uid      types.UID
	sequence int64
	// version is the resourceVersion of the newest head that the feed has seen.
	version string
	started bool
}

func follow(c *call, q logQuery) (EventStream, error) {
	f := &follower{call: c}
	resumes, err := f.locate(q)
	if err != nil {
		return EventStream{}, err
	}
	end := time.After(feedLife)
	if q.Seconds != nil {
		end = time.After(journal.Seconds(*q.Seconds))
	}
	// The subscription comes first, so that no version falls between it and the read of the head.
	versions, unsubscribe := c.hub.Subscribe(c.ref)
	defer unsubscribe()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for err = f.catchUp(resumes); err == nil; {
		select {
		case version := <-versions:
			err = f.advance(version)
		case <-beat.C:
			if err = f.checkRight(); err == nil {
				err = f.emit(": alive\n\n")
			}
		case <-end:
			return EventStream{}, nil
		case <-c.ctx.Done():
			return EventStream{}, nil
		case <-c.hub.Stopped():
			return EventStream{}, nil
		}
	}
	if !f.started {
		return EventStream{}, err
	}
	if !errors.Is(err, errReaderGone) {
		status, _ := display.JSON(c.statusOf(err), "")     // A Status always encodes.
		_ = f.emit("event: error\ndata: " + status + "\n") // The feed ends in any case.
	}
	return EventStream{}, nil
}

// checkRight fails if the caller may no longer read the feed. The API server asks only when it opens.
func (f *follower) checkRight() error {
	return f.allow("get", GroupVersion.Group, f.ref.Kind.Resource()+"/log", f.ref.Name)
}

// locate takes the place to resume from. The id of the last event wins, since a client sends that with its old URL.
func (f *follower) locate(q logQuery) (resumes bool, err error) {
	switch last := f.r.Header.Get("Last-Event-ID"); {
	case q.Seconds != nil && *q.Seconds < 1:
		return false, refusal.Invalid("timeoutSeconds", "must be at least 1")
	case last != "":
		number, uid, _ := strings.Cut(last, "@")
		if f.sequence, err = strconv.ParseInt(number, 10, 64); err != nil || f.sequence < 0 {
			return false, refusal.Invalid("Last-Event-ID", "must be the id of an event, or a sequence")
		}
		f.uid = types.UID(uid)
	case q.After == nil:
		return false, nil
	case *q.After < 0:
		return false, refusal.Invalid("after", "must not be negative")
	default:
		f.sequence = *q.After
	}
	return true, nil
}

// catchUp brings the reader to the current head: by a replay if it has been somewhere, and else by a baseline.
func (f *follower) catchUp(resumes bool) error {
	defer f.place.ReleaseTo(0)
	defer f.gate.Leave()
	var head v1alpha1.Head
	var events []shape.Event
	err := journal.Reread(func() (err error) {
		f.place.ReleaseTo(0)
		if err := f.awaitTurn(); err != nil {
			return err
		}
		defer f.endTurn()
		if head, err = f.head(); err != nil {
			return err
		}
		if err := journal.CheckUsable(head.GetState()); err != nil {
			return err
		}
		switch isOther := f.uid != "" && f.uid != head.GetUID(); {
		case isOther && f.started:
			return errGone(f.ref.Kind.Resource(), f.ref.Name)
		case isOther || !resumes:
			events = []shape.Event{feed.Baseline(head, isOther)}
		default:
			ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
			defer cancel()
			events, err = feed.Replay(ctx, f.Store, head, f.sequence, f.place.Hold)
		}
		return err
	})
	if err != nil {
		return err
	}
	f.uid, f.version = head.GetUID(), head.GetResourceVersion()
	if !f.started {
		f.w.Header().Set("Content-Type", "text/event-stream")
		f.w.Header().Set("Cache-Control", "no-store")
		f.started, err = true, f.emit(": open\n\n")
	}
	for i := 0; i < len(events) && err == nil; i++ {
		err = f.deliver(events[i])
	}
	return err
}

// advance delivers the commits that a later version of the head has.
func (f *follower) advance(next feed.Version) error {
	head := next.Head
	order, err := resourceversion.CompareResourceVersion(head.GetResourceVersion(), f.version)
	switch isOwn := head.GetUID() == f.uid; {
	case isOwn && next.Gone:
		return errGone(f.ref.Kind.Resource(), f.ref.Name)
	case err != nil || order <= 0: // The informer may be behind the head that the feed has read.
		return err
	case !isOwn || head.GetDeletionTimestamp() != nil:
		return errGone(f.ref.Kind.Resource(), f.ref.Name)
	}
	if err := f.checkRight(); err != nil {
		return err
	}
	commits, complete := journal.Since(head.GetState(), f.sequence)
	if !complete {
		return f.catchUp(true)
	}
	defer f.gate.Leave()
	whole, err := f.Store.Snapshot(head).Unstaged(f.ctx, commits)
	if errors.Is(err, journal.ErrSuperseded) {
		return f.catchUp(true)
	} else if err != nil {
		return err
	}
	f.version = head.GetResourceVersion()
	defer f.place.ReleaseTo(0)
	if err := f.awaitMemory(int64(hosted.Copies * journal.Size(commits))); err != nil {
		return err
	}
	for _, commit := range whole {
		event, err := feed.OfCommit(head, commit)
		if err == nil {
			err = f.deliver(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitMemory lets the feeds of a large commit take turns. A feed that waits holds nothing, so all get theirs.
func (f *follower) awaitMemory(bytes int64) (refused error) {
	_ = wait.PollUntilContextTimeout(f.ctx, 20*time.Millisecond, 2*transferPatience, true, // Its error says less.
		func(context.Context) (bool, error) {
			refused = f.place.Hold(bytes)
			return refused == nil, nil
		})
	return refused
}

func (f *follower) deliver(event shape.Event) error {
	data, err := display.JSON(event, "") // It is one line, with its end.
	if err != nil {
		return err
	}
	f.sequence = event.Basis.Sequence
	return f.emit(fmt.Sprintf("id: %d@%s\ndata: %s\n", f.sequence, f.uid, data))
}

var errReaderGone = errors.New("the reader has gone, or is too slow")

func (f *follower) emit(text string) error {
	response := http.NewResponseController(f.w)
	if f.write(text) != nil || response.Flush() != nil || response.SetWriteDeadline(time.Time{}) != nil {
		return errReaderGone
	}
	return nil
}
