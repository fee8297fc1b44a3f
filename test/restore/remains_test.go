package restore_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const heldHeads = `
apiVersion: mnemo.dev/v1alpha1
kind: Memories
metadata: {name: held, finalizers: [example.com/keep]}
spec: {items: [{key: secret-key, content: secret text}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: Transcript
metadata: {name: held, finalizers: [example.com/keep]}
spec: {messages: [{role: user, content: secret message}]}
`

func (s site) awaitNoSecret() {
	s.t.Helper()
	testenv.Within(s.t, 30*time.Second, func() error {
		left := s.Run("get", "memories,transcripts,pages,records", "-o", "json", "--show-managed-fields")
		if strings.Contains(left, "secret") {
			return fmt.Errorf("text is left in %s", left)
		}
		return nil
	})
}

func TestADeletedHeadThatAnotherFinalizerHoldsKeepsNoText(t *testing.T) {
	s := newSite(t)
	s.Apply(heldHeads)
	s.check(s.patch("Memories", "held", `{"requests":[{"changes":[{"action":"create","reason":"secret reason","value":{"content":"secret"}}]}]}`))
	s.Run("delete", "memories/held", "transcript/held", "--wait=false")
	s.awaitNoSecret()
	s.await("Memories", "held", "Deleted")
	s.await("Transcript", "held", "Deleted")

	s.Apply(heldHeads)
	s.awaitNoSecret()
	remains := strings.ReplaceAll(s.Run("get", "memories/held", "-o", "json"), s.namespace, "default")
	if _, _, err := env.Kubectl(t, "default").Try(remains, "create", "-f", "-"); err == nil || !strings.Contains(err.Error(), "deleted entity") {
		t.Errorf("restoring what is left: %v", err)
	}
	s.check(s.patch("Memories", "held", `{"metadata":{"finalizers":null}}`))
	if left := s.Run("get", "memories", "-o", "name"); left != "" {
		t.Errorf("without the finalizer, %s is left", left)
	}
}

func TestAHeadThatWasReleasedWithItsTextIsErased(t *testing.T) {
	s := newSite(t)
	s.Apply(heldHeads)
	env.StopManager(t)
	s.withoutWebhooks(func() {
		for _, kind := range []string{"Memories", "Transcript"} {
			s.check(s.patch(kind, "held", `{"metadata":{"finalizers":["example.com/keep"]}}`))
		}
		s.Run("delete", "memories/held", "transcript/held", "--wait=false")
		s.Run("delete", "records,pages", "--all", "--as=system:serviceaccount:mnemo-system:mnemo-manager")
	})
	env.StartManager(t)
	s.awaitNoSecret()
}
