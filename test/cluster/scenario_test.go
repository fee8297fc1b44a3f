package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// applySamples returns once the View shows what the manifests and both command objects wrote.
func applySamples(t *testing.T, kubectl *testenv.Kubectl) {
	t.Helper()
	kubectl.Run("apply", "-k", configDir+"samples")
	awaitShown(t, kubectl, "views", "chocolate shop", "hazelnuts", "Parcels for Alice", "redirect_order", "reaches the bakery")
	awaitShown(t, kubectl, "records", "hazelnuts", "Parcels for Alice", "MessagesAppended")
}

func awaitShown(t *testing.T, kubectl *testenv.Kubectl, kinds string, texts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		shown := kubectl.Run("get", kinds, "-o", "json")
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s do not show %q:\n%s", kinds, text, shown)
			}
		}
		return nil
	})
}

// runScenario takes the samples through their life, which makes the manager use each of its permissions.
func runScenario(t *testing.T, kubectl *testenv.Kubectl) {
	t.Helper()
	applySamples(t, kubectl)
	basis := func() string { return kubectl.Run("get", "memories", "alice", "-o", "jsonpath={.state.sequence}") }
	before := basis()
	kubectl.Run("apply", "-k", configDir+"samples")
	if after := basis(); after != before {
		t.Errorf("an unchanged apply moved the sequence from %s to %s", before, after)
	}

	send := func(change string) error {
		_, _, err := kubectl.Try("", "patch", "memories", "alice", "--type=json", "-p", `[{"op":"add","path":"/requests","value":[{"changes":[`+change+`]}]}]`)
		return err
	}
	wantError(t, send(`{"action":"create","value":{"content":"Has no topic."}}`), "metadata")
	must(t, send(`{"action":"create","key":"secret","value":{"content":"Eats marzipan at night.","metadata":{"topic":"food"}}}`))
	awaitShown(t, kubectl, "records", "marzipan")
	awaitShown(t, kubectl, "views", "marzipan")
	must(t, send(`{"action":"delete","key":"secret"}`))
	awaitShown(t, kubectl, "pages", "hazelnuts")
	testenv.Eventually(t, func() error {
		if stored := kubectl.Run("get", "mnemo,events", "-o", "json"); strings.Contains(stored, "marzipan") {
			return fmt.Errorf("deleted text is still stored:\n%s", stored)
		}
		return nil
	})

	kubectl.Run("delete", "--timeout=90s", "-k", configDir+"samples")
	if left := kubectl.Run("get", "mnemo", "-o", "name"); left != "" {
		t.Errorf("left after deleting the samples:\n%s", left)
	}
}
