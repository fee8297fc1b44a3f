package bucket_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// etcdBytes is what etcd has taken since it started.
func (s site) etcdBytes() int64 {
	total, err := s.env.EtcdMetric(s.Context(), "etcd_debugging_mvcc_total_put_size_in_bytes")
	s.must(err)
	return total
}

func TestAnImageAndAToolResultComeBackExactlyAndAreErased(t *testing.T) {
	testenv.Slow(t)
	// It is not parallel, since it counts what etcd takes.
	picture, output := noise(10_000_000), strings.Repeat(`<tr id=\"row\">é\n`, 2_000_000/18)+"zanzibar"
	sent := []string{
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + picture + `"}}],"n":12345678901234567890}`,
		`{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"fetch","arguments":"{}"}}]}`,
		`{"role":"tool","tool_call_id":"c1","content":"` + output + `"}`,
	}
	writers := map[string]func(site, string){
		"the data API": func(s site, m string) {
			s.ok("transcripts/chat/messages?create=true", `{"messages":[{"format":"openai-chat","message":`+m+`}]}`)
		},
		"the Go client": func(s site, m string) {
			_, err := s.transcript().Append(s.Context(), []client.Message{{Format: v1alpha1.FormatOpenAIChat, JSON: m}})
			s.must(err)
		},
		"the plugin": func(s site, m string) { s.plugin(m, "append", "chat", "--create", "--format=openai-chat", "-") },
	}
	for way, write := range writers {
		t.Run(way, func(t *testing.T) {
			s := newSite(t)
			before := s.etcdBytes()
			s.kubectl.Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: View, metadata: {name: all}, spec: {sources: [{name: c, transcript: {name: chat}, select: {all: true}}]}}`)
			for _, m := range sent {
				write(s, m)
			}
			for reader, got := range s.readEveryWay() {
				if len(got) != len(sent) || got[0] != sent[0] || got[1] != sent[1] || got[2] != sent[2] {
					t.Errorf("%s reads %.200q", reader, got)
				}
			}
			s.says(s.ok("transcripts/chat/search", `{"query": "zanzibar"}`), `"2"`)
			s.kubectl.Run("wait", "view/all", "--for=jsonpath={.status.conditions[0].reason}=TooLarge")
			s.awaitRest(s.chat, v1alpha1.StorageBucket)
			if size := s.head(s.chat).GetState().Bytes; size < 12_000_000 || len(s.inBucket(picture)) == 0 {
				t.Errorf("the entity counts %d bytes, and the picture is in %v", size, s.inBucket(picture))
			}

			s.plugin("", "redact", "chat", "0", "2")
			s.awaitErased(picture[:64])
			s.awaitErased("zanzibar")
			s.says(s.plugin("", "verify", "transcript/chat"), "3")
			if took := s.etcdBytes() - before; took > 100<<10 {
				t.Errorf("etcd took %d bytes", took)
			}
		})
	}
}

// readEveryWay returns chat's messages, which are a provider's, by the way that they were read.
func (s site) readEveryWay() map[string][]string {
	got := map[string][]string{}
	decode := func(way, text string) *v1alpha1.Range {
		var page shape.Messages
		s.must(json.Unmarshal([]byte(text), &page))
		for _, m := range page.Messages {
			exact, err := value.Minimal(m.Message)
			s.must(err)
			got[way] = append(got[way], exact)
		}
		return page.Rest
	}
	for rest := new(v1alpha1.Range); rest != nil; {
		rest = decode("the data API", s.ok(fmt.Sprint("transcripts/chat/messages?start=", rest.Start), ""))
	}
	decode("the plugin", s.plugin("", "log", "chat", "-o", "json"))
	all, err := s.transcript().Snapshot(s.Context())
	s.must(err)
	for m, err := range all.Messages(s.Context()) {
		s.must(err)
		got["the Go client"] = append(got["the Go client"], m.Message.JSON)
	}
	var captured struct {
		Request struct{ Messages []json.RawMessage }
	}
	s.must(json.Unmarshal([]byte(s.ok("views/all/capture?format=openai-chat", "")), &captured))
	for _, m := range captured.Request.Messages {
		got["a capture"] = append(got["a capture"], string(m))
	}
	return got
}

func TestALargeItemIsLikeAnyOther(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	s.kubectl.Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: ContentContract, metadata: {name: tidy-v1}, spec: {key: tidy, version: 1, rules: [{rule: "self.content.startsWith('ok')"}]}}`)
	s.kubectl.Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: Memories, metadata: {name: alice}, spec: {contentContract: {key: tidy, version: 1}}}`)
	m, first, second := s.memories("alice", ""), "ok first "+noise(2<<20), "ok second \x7f "+noise(3<<20)
	nextEvent, stop := iter.Pull2(m.Watch(ctx))
	defer stop()
	_, err, _ := nextEvent()
	s.must(err)

	_, err = m.Apply(ctx, putting("k", "bad "+first))
	s.refused(err, client.ErrContractViolation, "changes[0]")
	op, fixed := client.Operation{ContextID: "run", Position: "1"}, append(putting("k", first), putting("small", "ok")...)
	fixed[1].Reason = "a private reason"
	for _, wantReplay := range []bool{false, true} {
		var replayed bool
		receipt, err := m.ApplyFixed(ctx, op, fixed, client.ReportReplay(&replayed))
		if err != nil || receipt.Sequence != 2 || replayed != wantReplay {
			t.Fatalf("got %+v, %v, and replayed is %t", receipt, err, replayed)
		}
	}
	if event, err, _ := nextEvent(); err != nil || len(event.Changes) != 2 || event.Changes[0].Value.Content != first || event.Changes[1].Reason != fixed[1].Reason {
		t.Fatalf("the watch gave %.300v, %v", event, err)
	}
	_, err = m.ApplyFixed(ctx, op, putting("k", second))
	s.refused(err, client.ErrOperationConflict)
	if same, err := m.Apply(ctx, putting("k", first)); err != nil || same.After.Sequence != 2 {
		t.Fatalf("an equal value gave %+v, %v", same.After, err)
	}
	// None of the four that did not commit has left its copy. The staged one may still be in its grace.
	if names := s.inBucket(first[:100]); len(names) > 2 || len(s.inBucket(second[20:100])) > 0 {
		t.Errorf("the value is in %v", names)
	}
	s.says(s.ok("memories/alice/log?after=0&timeoutSeconds=1", ""), first, `"content":"ok"`)
	s.says(s.plugin("", "history", "memories/alice"), "a large write")
	if records := s.kubectl.Run("get", "records", "-o", "json"); len(records) > 10<<10 || strings.Contains(records, "private") {
		t.Errorf("the Records are %.2000s", records)
	}
	s.apply(m, putting("k", second))

	var export bytes.Buffer
	_, err = m.Export(ctx, &export)
	s.must(err)
	_, err = s.client().WithStorage(v1alpha1.StorageCluster).Restore(ctx, s.ref("cramped"), bytes.NewReader(export.Bytes()))
	s.refused(err, client.ErrTooLarge, "spec.storage")
	_, err = s.client().Restore(ctx, s.ref("restored"), &export)
	s.must(err)
	_, err = m.Fork(ctx, "forked")
	s.must(err)
	for _, name := range []string{"alice", "restored", "forked"} {
		copied := s.memories(name, "")
		if item, err := copied.ReadKey(ctx, "k"); err != nil || item.Content != second {
			t.Errorf("%s has %.40q, %v", name, item.Content, err)
		}
		_, err = copied.Verify(ctx)
		s.must(err)
	}
	s.kubectl.Run("delete", "memories", "restored", "forked")
	s.remove(m, "k")
	s.awaitErased(first[:100])
	s.awaitErased(second[20:100])
	s.awaitOnly(s.alice)
}

func TestTheLimitsOfAValueAndOfAWrite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	m, largest := s.memories("alice", ""), strings.Repeat("a", journal.MaxValueBytes)
	_, err := m.Apply(ctx, putting("k", largest+"a"))
	s.refused(err, client.ErrTooLarge, "16777216")
	_, err = m.Apply(ctx, append(putting("k", largest), putting("other", largest)...))
	s.refused(err, client.ErrTooLarge, "Send less")
	if _, err := s.call("memories/alice/changes", "{"+strings.Repeat(" ", 50<<20)+"}"); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Errorf("a body over the limit got %v", err)
	}

	// Five of the largest are more than one write reads.
	var all []client.Change[any]
	for i := range 5 {
		s.apply(m, putting(fmt.Sprint(i), largest))
		all = append(all, client.Change[any]{Action: client.Delete, Key: fmt.Sprint(i)})
	}
	s.says(s.ok("captures", `{"spec": {"sources": [{"name": "a", "memories": {"name": "alice"}, "select": {"last": 1}}]}}`), largest)
	_, err = m.Apply(ctx, all)
	s.refused(err, client.ErrTooLarge, "fewer at a time")
	s.apply(m, all[:4])
	renewal := putting("4", largest)
	renewal[0].TTL = new(time.Second)
	s.apply(m, renewal)
	s.awaitErased(largest[:1000])

	_, err = s.memories("cramped", v1alpha1.StorageCluster).Apply(ctx, putting("k", noise(600<<10)))
	s.refused(err, client.ErrTooLarge, "set spec.storage to Bucket")
	_, err = s.call("transcripts/never/messages?create=true&storage=Cluster", `{"messages": [{"role": "user", "content": "`+noise(600<<10)+`"}]}`)
	s.says(err, "storage=Bucket")
	if names := s.kubectl.Run("get", "transcripts", "-o", "name"); names != "" {
		t.Errorf("the refusal has left %s", names)
	}
}

func TestAStoredViewHoldsNoValueThatEtcdWouldNotTake(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(s.memories("alice", ""), putting("k", noise(600<<10)))
	s.kubectl.Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: View, metadata: {name: all}, spec: {sources: [{name: a, memories: {name: alice}, select: {all: true}}]}}`)
	s.kubectl.Run("wait", "view/all", "--for=jsonpath={.status.conditions[0].reason}=TooLarge")
	s.says(s.kubectl.Run("get", "view/all", "-o", "json"), "through the data API")
}

func TestAnImportIsStagedInBulkAndRepeatsNothing(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	s := newSite(t)
	var file strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&file, `{"key": "%0200d", "content": "note %d %s"}`+"\n", i, i, strings.Repeat("filler ", 200))
	}
	fmt.Fprintf(&file, `{"content": %q}`+"\n", noise(1<<20))
	_, err := s.tryPlugin(s.kubectl.Kubeconfig, file.String(), "import", "memories/cramped", "-", "--storage=Cluster")
	s.says(err, "line 6001", "Bucket")
	s.says(s.plugin(file.String(), "import", "memories/alice", "-", "-o", "json"), `"added": 6001`)
	s.says(s.plugin(file.String(), "import", "memories/alice", "-", "-o", "json"), `"skipped": 6001`)
	s.says(s.plugin("", "verify", "memories/alice"), "6001")
	if records := s.kubectl.Run("get", "records", "-o", "json"); strings.Contains(records, "note 17 ") {
		t.Error("the text went through etcd")
	}
}

func TestTheChangesOfABulkWriteAreStoredAsTextAndReadLikeOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.memories("alice", "")
	var changes []client.Change[any]
	for i := range 300 {
		changes = append(changes, putting(fmt.Sprintf(`"<%d>"`, i), noise(2<<10))...)
	}
	applied, err := m.Apply(t.Context(), changes)
	s.must(err)
	if last := applied.Changes[len(applied.Changes)-1]; len(applied.Changes) != 300 || last.Key != `"<299>"` {
		t.Fatalf("got %d changes, and the last is %+v", len(applied.Changes), last)
	}
	s.remove(m, `"<7>"`)
	testenv.Eventually(t, func() error {
		stored := s.kubectl.Run("get", "records", "-o", "jsonpath={.items[*].spec.packedChanges}")
		if omitted := strings.Count(stored, `"omitted":true`); omitted != 299 || !strings.Contains(stored, `"erased":true`) {
			return fmt.Errorf("%d changes are omitted in %.200s", omitted, stored)
		}
		return nil
	})
	history, err := m.KeyHistory(t.Context(), `"<8>"`)
	if s.must(err); len(history) != 1 || len(history[0].Spec.Changes) != 1 || !history[0].Spec.Changes[0].Omitted {
		t.Errorf("the item's history is %+v", history)
	}
}

func TestTheBucketIsReachedByTheRightsOnEachEntity(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	s := newSite(t)
	for _, name := range []string{"alice", "bob"} {
		s.apply(s.memories(name, ""), putting("k", name+"'s secret"))
		env.Fold(t, v1alpha1.KindMemories, s.namespace, name)
	}
	as := func(user string, rules ...rbacv1.PolicyRule) string {
		return env.KubectlFor(t, s.namespace, env.User(t, s.namespace, user, rules...)).Kubeconfig
	}
	heads := rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}
	pages := rbacv1.PolicyRule{APIGroups: []string{"data.mnemo.dev"}, Resources: []string{"memories/pages"}, Verbs: []string{"get"}, ResourceNames: []string{"alice"}}
	friend := as("friend", heads, pages)
	got, err := s.tryPlugin(friend, "", "get", "alice")
	s.must(err)
	s.says(got, "alice's secret")
	_, err = s.tryPlugin(friend, "", "get", "bob")
	s.says(err, "forbidden", "memories/pages")

	// A restore that fails takes its Pages back, with no more than the shipped role.
	restorer := as("restorer")
	env.Bind(t, s.namespace, "restorer", "mnemo-restorer")
	m := s.memories("alice", "")
	s.fill(m, 1500)
	export := s.plugin("", "export", "memories/alice")
	_, err = s.tryPlugin(restorer, export[:len(export)-100], "restore", "memories/cut", "-")
	s.says(err, "truncated")
	s.kubectl.Run("delete", "memories", "bob")
	s.awaitOnly(s.alice)
	_, err = s.tryPlugin(restorer, export, "restore", "memories/whole", "-")
	s.must(err)
	s.says(s.plugin("", "get", "whole", "k"), "alice's secret")

	state := s.head(s.alice).GetState()
	root := s.alice.InDataAPI(s.api.Delete(), "pages", state.Root).Param("id", state.ID)
	s.says(root.Do(t.Context()).Error(), "uses this Page")
	_, err = s.call("memories/alice/pages/"+state.Root, fmt.Sprintf(`{"subject": {"kind": "Memories", "name": "alice", "id": %q}, "data": "forged"}`, state.ID))
	s.says(err, "is not what the Page's name stands for")
	_, err = m.Verify(t.Context())
	s.must(err)
}

func TestALargeWriteIsTooLargeOnlyForAnEntityInTheCluster(t *testing.T) {
	t.Parallel()
	s, large := newSite(t), putting("k", noise(1<<20))
	ended, end := context.WithCancel(t.Context())
	end()
	_, err := s.memories("far", v1alpha1.StorageBucket).Apply(ended, large)
	s.refused(err, context.Canceled, "not executed")

	s.memories("near", v1alpha1.StorageCluster)
	onlyHeads := rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"memories"}, Verbs: []string{"get", "patch"}}
	c, err := client.New(env.User(t, s.namespace, "no-data-api", onlyHeads))
	s.must(err)
	write := func(name string) error {
		m, err := client.OpenMemories[any](t.Context(), c, s.ref(name))
		s.must(err)
		_, err = m.Apply(t.Context(), large)
		return err
	}
	s.refused(write("near"), client.ErrTooLarge, "spec.storage")
	if err := write("far"); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want the data API's refusal", err)
	}
}
