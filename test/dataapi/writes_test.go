package dataapi_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestValuesComeBackExactly(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	const metadata = `{"gone":null,"minus":-0,"ref":12345678901234567890123,"tags":["a|b","<&>"],"ten":1.10}`
	c.ok("memories/alice/changes?create=true", `{"changes": [
		{"action": "create", "key": "a/b c", "value": {"content": " del\u007f\u0085 ", "metadata": `+metadata+`}},
		{"action": "create", "key": "null", "value": {"content": "x", "metadata": null}},
		{"action": "create", "key": "none", "value": {"content": "x"}}]}`)
	const provider = `{"role":"assistant","content":null,"z":9007199254740993,"tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{}"}}]}`
	c.ok("transcripts/chat/messages?create=true", `{"messages": [{"format": "openai-chat", "message": `+provider+`, "metadata": `+metadata+`}]}`)
	for range 2 {
		c.contains(c.ok("memories/alice/items?key=a%2Fb+c", ""), `"content":" del\u007f\u0085 "`, `"metadata":`+metadata)
		c.contains(c.ok("memories/alice/items?key=null", ""), `"metadata":null`)
		if text := c.ok("memories/alice/items?key=none", ""); strings.Contains(text, "metadata") {
			t.Errorf("absent metadata came back in %s", text)
		}
		c.contains(c.ok("transcripts/chat/messages", ""), `"format":"openai-chat","message":`+provider, `"metadata":`+metadata)
		c.fold(v1alpha1.KindMemories, "alice")
		c.fold(v1alpha1.KindTranscript, "chat")
	}
}

func TestAFixedRequestIsStoredOnceByWhicheverWayItComes(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	const request = `{"operation": {"contextId": "run", "position": "1"}, "changes": [{"action": "put", "key": "drink", "value": {"content": "Likes tea."}}]}`
	answers := make([]answer, 8)
	var senders sync.WaitGroup
	for i := range answers {
		senders.Go(func() { answers[i] = c.try("memories/alice/changes?create=true", request) })
	}
	senders.Wait()
	c.fold(v1alpha1.KindMemories, "alice")
	replay := c.ok("memories/alice/changes", request)
	fresh := 0
	for _, got := range answers {
		if got.text == strings.Replace(replay, `"replayed":true,`, "", 1) {
			fresh++
		} else if got.text != replay {
			t.Errorf("got %s beside the replay %s", got.text, replay)
		}
	}
	if fresh != 1 {
		t.Errorf("%d of the answers are not replays, want 1", fresh)
	}
	_, warned, err := env.Kubectl(t, c.namespace).Try("", "patch", "memories", "alice", "--type=json", "-p", `[{"op":"add","path":"/requests","value":[`+request+`]}]`)
	c.must(err)
	c.contains(warned, "replayed")

	items := call[shape.Items](c, "memories/alice/items", "")
	receipt := call[v1alpha1.Receipt](c, "memories/alice/receipts?contextId=run&position=1", "")
	if len(items.Items) != 1 || receipt.Sequence != 1 || receipt.Changes[0].MemoryID != items.Items[0].ID {
		t.Errorf("got the items %+v and the receipt %+v", items, receipt)
	}
	c.refused("memories/alice/changes", strings.Replace(request, "tea", "gin", 1), "409 OperationConflict operation")
	c.refused("memories/alice/receipts?contextId=run&position=2", "", "400 TargetNotFound")
}

func TestARetryThroughAnotherEncoderIsAReplay(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	const request = `{"operation":{"contextId":"run","position":"1"},"messages":[{"format":"openai-chat","message":%s}]}`
	c.ok("transcripts/chat/messages?create=true", fmt.Sprintf(request, `{"role": "user", "content": "Caf\u00e9 \/ bar", "n": 1.10}`))
	const minimal = `{"role":"user","content":"Café / bar","n":1.10}`
	c.contains(c.ok("transcripts/chat/messages", fmt.Sprintf(request, minimal)), `"replayed":true`)
	c.contains(c.ok("transcripts/chat/messages", ""), minimal)
}

func TestAFieldOfTheWrongTypeIsToldTheRightOne(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	for body, want := range map[string]string{
		`{"operation": "turn-1"}`:                           "operation: must be an object; an operation is like",
		`{"operation": {"contextId": "a", "position": 3}}`:  "operation.position: must be a string",
		`{"messages": {}}`:                                  "messages: must be an array",
		`{"messages": [{"role": "user", "refusal": null}]}`: "give a provider's message as",
		`{"messages": [{"redacted": 1}]}`:                   "must be true or false",
		`{"messages": [{"at": 1}]}`:                         "must be a time",
		`{"startSegment": {"at": 2.0}}`:                     "startSegment.at: must be an integer",
		`{"startSegment": {"at": 99999999999999999999}}`:    "startSegment.at: is out of range",
	} {
		c.contains(c.try("transcripts/chat/messages", body).text, want)
	}
}

func TestBadInputIsRefusedByNameAndStoresNothing(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	basis := call[shape.Applied](c, "memories/alice/changes?create=true", creating("Likes tea.")).Basis
	c.ok("transcripts/chat/messages?create=true", saying("Hello."))
	const changes, messages = "memories/alice/changes", "transcripts/chat/messages"
	for _, bad := range [][3]string{
		{changes, `{"changes": [{"action": "create", "value": {"content": "x"}}, {"action": "delete", "key": "pmup"}]}`, "400 TargetNotFound changes[1].key"},
		{changes, `{"expected": {"id": "` + basis.ID + `", "sequence": 0}}`, "409 BasisConflict expected.sequence"},
		{changes, `{"expectd": {}}`, "400 Invalid expectd"},
		{changes, `{"Changes": []}`, "400 Invalid Changes"},
		{changes, `{"manager": {"user": "someone-else"}}`, "400 Invalid manager"},
		{changes, `{"changes": [{"action": "create", "value": {"content": 7}}]}`, "400 Invalid changes[0].value.content"},
		{changes, `{"changes": [{"action": "create", "at": "today", "value": {"content": "x"}}]}`, "400 Invalid changes[0].at"},
		{changes, `{"changes": [], "changes": []}`, "400 Invalid"},
		{changes, "{\"changes\": [{\"action\": \"create\", \"value\": {\"content\": \"caf\xe9\"}}]}", "400 Invalid"},
		{changes, `{} {}`, "400 Invalid"},
		{changes, `null`, "400 Invalid"},
		{changes, creating(strings.Repeat("x", 600<<10)), "400 TooLarge requests"},
		{changes + "?dryRun=All", creating("x"), "400 Invalid dryRun"},
		{changes + "?labels=user=zoe", creating("x"), "400 Invalid labels"},
		{changes + "?create=perhaps", creating("x"), "400 Invalid create"},
		{"memories/bob/changes", creating("x"), "404 NotFound"},
		{"memories/bob/changes?create=true", `{"changes": [{"action": "delete", "key": "x"}]}`, "400 TargetNotFound changes[0].key"},
		{"memories/bob/changes?create=true", `{"expected": {"id": "` + basis.ID + `"}}`, "404 NotFound"},
		{"memories/bob/items", "", "404 NotFound"},
		{"memories/Bob/changes?create=true", creating("x"), "400 Invalid name"},
		{messages, `{"retract": {"from": 0}}`, "400 Invalid retract"},
		{messages, `{"messages": [{"message": {"role": "user"}}]}`, "400 Invalid messages[0].message"},
		{"transcripts/chat/redactions", saying("x"), "400 Invalid messages"},
		{"transcripts/chat/redactions", `{"redact": [{}]}`, "400 Invalid redact[0].index"},
		{"memories/alice/items?key=", "", "400 Invalid key"},
		{"memories/alice/items?key=a&key=b", "", "400 Invalid key"},
		{"memories/alice/items?key=a&Key=b", "", "400 Invalid key"},
		{"memories/alice/items?id=nope", "", "400 Invalid id"},
		{"memories/alice/items?key=pmup", "", "400 TargetNotFound"},
		{"memories/alice/items?limit=0", "", "400 Invalid limit"},
		{"memories/alice/items?continue=7", "", "400 Invalid continue"},
		{messages + "?last=1&start=0", "", "400 Invalid"},
		{"memories/alice/search", `{"query": "tea", "where": "self."}`, "400 Invalid where"},
		{"searches", `{"kind": "memories", "query": "tea"}`, "400 Invalid kind"},
		{"searches", `{"kind": "Memories", "query": " "}`, "400 Invalid query"},
		{"searches", `{"kind": "Memories", "query": "tea", "selector": "a in"}`, "400 Invalid selector"},
		{"captures", `{"spec": {"sources": [{"name": "a", "memories": {"name": "alice"}, "select": {"wher": "x"}}]}}`, "400 Invalid spec.sources[0].select.wher"},
		{changes, "", "405 MethodNotAllowed"},
		{"memories/alice/nothing", "", "404 NotFound"},
	} {
		c.refused(bad[0], bad[1], bad[2])
	}
	if after := call[shape.Items](c, "memories/alice/items", "").Basis; after != basis {
		t.Errorf("the basis moved from %v to %v", basis, after)
	}
}

func TestMessagesAreAppendedSegmentedRedactedAndRetracted(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	c.contains(c.ok("transcripts/chat/messages?create=true", saying("a", "b", "c")), `"sequence":1},"range":{"start":0,"count":3}}`)
	c.contains(c.ok("transcripts/chat/messages", saying("d", "e")), `"range":{"start":3,"count":2}`)
	c.contains(c.ok("transcripts/chat/messages", `{"startSegment": {"at": 2}}`), `"sequence":3`)
	c.contains(c.ok("transcripts/chat/redactions", `{"redact": [{"index": 0}, {"index": 1, "message": {"role": "user", "content": "B"}}]}`),
		`"changed":true,"indexes":[0,1],"whole":[0]}`)
	c.contains(c.ok("transcripts/chat/redactions", `{"retract": {"from": 4}}`), `"changed":true}`)
	c.contains(c.ok("transcripts/chat/redactions", `{"retract": {"from": 4}}`), `"changed":false}`)
	c.ok("transcripts/chat/messages", saying("f"))
	for query, want := range map[string]string{
		"": "[redacted] B c d f", "?last=2": "d f", "?last=0": "", "?last=99": "[redacted] B c d f",
		"?start=1&count=2": "B c", "?start=3": "d f", "?start=99&count=9223372036854775807": "",
	} {
		var got []string
		for _, m := range call[shape.Messages](c, "transcripts/chat/messages"+query, "").Messages {
			got = append(got, m.Content)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", query, got, want)
		}
	}
}

func TestCreatingNeedsTheRightToCreateAndSetsLabels(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	const path = "transcripts/chat/messages?create=true&labels=user=zoe,app=shop"
	appender := c.as("appender", route("create", "transcripts/messages"))
	appender.refused(path, saying("Hello."), "403 Forbidden")
	creator := rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"transcripts"}, Verbs: []string{"create"}}
	c.as("creator", route("create", "transcripts/messages"), creator).ok(path, saying("Hello."))
	appender.ok(path, saying("Hello again."))
	c.contains(env.Kubectl(t, c.namespace).Run("get", "transcripts", "-l", "user=zoe,app=shop", "-o", "name"), "/chat")
	c.awaitWriters("creator", "appender")
}

// awaitWriters waits until the namespace's Records name these users, in the order of their sequences.
func (c caller) awaitWriters(want ...string) {
	c.Helper()
	testenv.Eventually(c, func() error {
		var list v1alpha1.RecordList
		c.must(c.env.Client.List(c.Context(), &list, ctrlclient.InNamespace(c.namespace)))
		got := make([]string, len(want))
		for _, record := range list.Items {
			got[record.Spec.Sequence-1] = record.Spec.User
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the Records name %q, want %q", got, want)
		}
		return nil
	})
}

func TestIndependentWritersShareCommitsAndEachGetsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	c.ok("memories/alice/changes?create=true", "{}")
	const each = 8
	writers := map[string]caller{}
	for _, name := range numbered("writer", 16) {
		writers[name] = c.as(name, route("create", "memories/changes", "alice"))
	}
	users := make([]string, len(writers)*each)
	var running sync.WaitGroup
	for name, writer := range writers {
		running.Go(func() {
			for _, key := range numbered(name, each) {
				var applied shape.Applied
				got := writer.try("memories/alice/changes", `{"changes": [{"action": "put", "key": "`+key+`", "value": {"content": "x"}}]}`)
				if json.Unmarshal([]byte(got.text), &applied) != nil || len(applied.Changes) != 1 || applied.Changes[0].Key != key {
					t.Errorf("%s got %s", key, got.text)
					return
				}
				users[applied.Basis.Sequence-1] = name
			}
		})
	}
	for range each {
		c.refused("memories/alice/changes", `{"changes": [{"action": "delete", "key": "pmup"}]}`, "400 TargetNotFound changes[0].key")
	}
	running.Wait()
	c.awaitWriters(users...)
	// Each write of the head raises its generation, a fold included.
	if head := call[v1alpha1.Memories](c, "memories/alice/head", ""); head.Generation > int64(len(users))*3/4 {
		t.Errorf("%d commits took %d writes", len(users), head.Generation)
	}
}
