package dataapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestLongASelectorMayMatchFiveThousandEntities(t *testing.T) {
	testenv.Long(t)
	c := newAdmin(t)
	c.must(storage.InParallel(t.Context(), numbered("chat", 5000), func(_ context.Context, name string) error {
		if got := c.try("transcripts/"+strings.ReplaceAll(name, " ", "-")+"/messages?create=true", saying(name)); got.code != http.StatusOK {
			return errors.New(got.text)
		}
		return nil
	}))
	const search = `{"kind": "Transcript", "query": "4999"}`
	narrow := c.as("narrow", route("create", "searches"), route("create", "transcripts/search", "chat-4999"))
	for who, user := range map[string]caller{"may search all": c, "may search one": narrow} {
		began := time.Now()
		c.contains(user.ok("searches", search), `"name":"chat-4999"`)
		t.Logf("a caller who %s waits %s", who, time.Since(began))
	}
	c.ok("transcripts/one-more/messages?create=true", "{}")
	c.refused("searches", search, "400 TooLarge selector")
}

func TestLongAFeedReplaysTwoThousandCommits(t *testing.T) {
	testenv.Long(t)
	c := newAdmin(t)
	env.Kubectl(t, c.namespace).Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: Memories, metadata: {name: alice}, spec: {history: {limit: 3000}}}`)
	c.must(storage.InParallel(t.Context(), numbered("note", 2001), func(_ context.Context, text string) error {
		if got := c.try("memories/alice/changes", creating(text)); got.code != http.StatusOK {
			return errors.New(got.text)
		}
		return nil
	}))
	c.follow("memories/alice/log?after=0", "").expect(has(`"gap":true`))
	c.follow("memories/alice/log?after=1", "").expect(has(`"sequence":2}`, `"action":"create"`))
}

func TestLongTheToolsGatherSixteenMebibytesAtMost(t *testing.T) {
	testenv.Long(t)
	c := newAdmin(t)
	for i, text := range numbered(strings.Repeat("lorem ipsum ", 40_000), 36) {
		c.write("memories/alice/changes?create=true", fmt.Sprintf(`{"changes": [{"action": "create", "key": "k%d", "value": {"content": %q}}]}`, i, text))
		c.write("transcripts/chat/messages?create=true", saying(text))
	}
	const mcp = "memories/alice/mcp?transcript=chat&allowRedact=true"
	c.contains(c.ok(mcp, tool("history", `{}`)), "TooLarge: ", "name one memory")
	c.contains(c.ok(mcp, tool("history", `{"key": "k7"}`)), `"omitted":0`)
	c.contains(c.ok(mcp, tool("redact", `{"match": "ipsum"}`)), "TooLarge: ")
}
