package e2e_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

func appendOf(name, spec string) string {
	return "---\n" + manifestOf("TranscriptAppend", name, "transcript: chat, "+spec)
}

func TestCommandsPutExpireRedactAndRetract(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith("") + "---\n" + chatWith(""))
	const put = `operation: {contextId: a, position: b}, changes: [{action: put, key: k, value: {content: x}, ttlSeconds: 3600, at: "2020-01-01T01:00:00+01:00"}]`
	w.Apply(applyOf("first", put) + applyOf("again", put) +
		appendOf("say", `messages: [{role: user, content: one, metadata: {a: 1}, at: "2020-01-01T00:00:00Z"}, {role: user, content: two}, {role: user, content: three}]`) +
		appendOf("redact", `redact: [{index: 1, message: {role: user, content: other, metadataJSON: "null"}}]`) +
		appendOf("retract", `retract: {from: 2}`))
	w.Run("wait", "--for=condition=Ready", "--timeout=90s", "--all", "memoryapplies,transcriptappends")
	if got := w.Run("get", "memoryapplies", "-o", "jsonpath={range .items[*]}{.metadata.name}={.status.replayed} {end}"); got != "again=true first= " {
		t.Errorf("the replays are %q", got)
	}
	if item := w.items()[0]; item.At.Unix() != 1577836800 || item.ExpiresAt.Sub(item.CreatedAt).Seconds() != 3600 {
		t.Errorf("the item is %+v", item)
	}
	got := w.messages()
	if len(got) != 2 || got[0].Metadata != `{"a":1}` || got[0].At.Unix() != 1577836800 ||
		got[1] != (v1alpha1.Message{Role: "user", Content: "other", Metadata: "null", Redacted: true}) {
		t.Errorf("the messages are %+v", got)
	}
}

func TestADeclaredMessageCannotBeErased(t *testing.T) {
	w := newWorld(t)
	w.Apply(chatWith("messages: [{role: system, content: first}]"))
	w.write(w.chat, v1alpha1.Request{Messages: []v1alpha1.Message{{Role: "user", Content: "between"}}})
	declaring := chatWith("messages: [{role: system, content: first}, {role: user, content: second, metadata: {a: [1]}}]")
	w.Apply(declaring)
	w.write(w.chat, v1alpha1.Request{Messages: []v1alpha1.Message{{Role: "system", Content: "first"}}})
	for _, request := range []string{`{"redact":[{"index":0}]}`, `{"redact":[{"index":1},{"index":2}]}`, `{"retract":{"from":1}}`} {
		w.wantRefusal(w.patch(w.chat, request), "Declared", "spec.messages")
	}
	if err := w.patch(w.chat, `{"redact":[{"index":1}]},{"retract":{"from":3}}`); err != nil {
		t.Fatal(err)
	}
	if w.Apply(declaring); len(w.messages()) != 3 {
		t.Errorf("the messages are %+v", w.messages())
	}
}

func TestAMalformedErasureOrTimeIsRefusedByName(t *testing.T) {
	w := newWorld(t)
	w.Apply(aliceWith("") + "---\n" + chatWith(""))
	w.write(w.chat, v1alpha1.Request{Messages: []v1alpha1.Message{{Role: "user", Content: "kept"}}})
	for request, want := range map[string]string{
		`{"retract":{}}`:                                                 "requests[0].retract.from",
		`{"retract":{"form":0}}`:                                         "form",
		`{"retract":{"from":2}}`:                                         "has not reached index 2",
		`{"redact":[{}]}`:                                                "requests[0].redact[0].index",
		`{"redact":[{"index":0},{"index":1}]}`:                           "has no message 1",
		`{"redact":[{"index":0,"match":"k"}]}`:                           "match",
		`{"redact":[{"index":0}],"retract":{}}`:                          "in two requests",
		`{"messages":[{"role":"user","content":"x","at":"2020-01-01"}]}`: "must be a time such as",
		`{"messages":[{"role":"user","content":"x","metadata":1234567890123456789012}]}`: "metadataJSON",
	} {
		w.wantRefusal(w.patch(w.chat, request), want)
	}
	w.wantRefusal(w.tryApply(chatWith("messages: [{role: user, content: x, metadata: {a: null}}]")), "metadataJSON")
	w.wantRefusal(w.tryApply(aliceWith("ttlSecondsAfterLastWrite: 0")), "BadRequest", "must be at least 1")
	w.wantRefusal(w.tryApply(aliceWith("history: {ttlSeconds: -1}")), "BadRequest", "must be at least 1")
	if got := w.messages(); len(got) != 1 || got[0].Content != "kept" {
		t.Errorf("the messages are %+v", got)
	}
}

func TestPatchAloneCanNeitherEraseMessagesNorMakeAnEntityExpire(t *testing.T) {
	w := newWorld(t)
	w.Apply(chatWith("ttlSecondsAfterLastWrite: 3600"))
	as := func(user string, verbs ...string) *world {
		config := env.User(t, w.namespace, user, rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"transcripts"}, Verbs: append(verbs, "get", "patch", "create")})
		limited := *w
		limited.Kubectl = env.KubectlFor(t, w.namespace, config)
		return &limited
	}
	const say = `{"messages":[{"role":"user","content":"x"}]}`
	writer, trusted := as("writer"), as("trusted", "redact", "delete")
	for _, c := range []struct {
		verb string
		try  func(*world) error
	}{
		{"redact", func(w *world) error { return w.patch(w.chat, say+`,{"redact":[{"index":0}]}`) }},
		{"redact", func(w *world) error { return w.patch(w.chat, `{"retract":{"from":0}}`) }},
		{"delete", func(w *world) error { return w.tryApply(chatWith("ttlSecondsAfterLastWrite: 3599")) }},
		{"delete", func(w *world) error {
			return w.tryApply(manifestOf("Transcript", "new", "ttlSecondsAfterLastWrite: 3600"))
		}},
	} {
		w.wantRefusal(c.try(writer), "Forbidden", c.verb)
		if err := c.try(trusted); err != nil {
			t.Error(err)
		}
	}
	// A TTL that is already set keeps nobody from writing or from changing other settings.
	if err := writer.patch(w.chat, say); err != nil {
		t.Error(err)
	}
	writer.Apply(chatWith("ttlSecondsAfterLastWrite: 3599, history: {limit: 5}"))
	w.wantRefusal(writer.patch(w.chat, `{"manager":{"expire":{"at":"2100-01-01T00:00:00Z","memoryIds":[]}}}`), "Forbidden")
}
