package cluster

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

func TestTheManagerDoesNotQueueWithTheServiceAccountsThatWaitForIt(t *testing.T) {
	t.Parallel()
	levelOf := func(config *rest.Config) string {
		c, err := rest.HTTPClientFor(config)
		must(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+"/apis/mnemo.dev/v1alpha1/namespaces/default/pages/none", nil)
		must(t, err)
		response, err := c.Do(request)
		must(t, err)
		defer response.Body.Close()
		var levels flowcontrolv1.PriorityLevelConfigurationList
		must(t, env.Client.List(t.Context(), &levels))
		uid := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID)
		return levels.Items[slices.IndexFunc(levels.Items, func(l flowcontrolv1.PriorityLevelConfiguration) bool { return string(l.UID) == uid })].Name
	}
	agent, err := env.ConfigFor("system:serviceaccount:agents:bot", "system:serviceaccounts")
	must(t, err)
	if own, others := levelOf(env.Manager.Config), levelOf(agent); own != "mnemo-manager" || others != "workload-low" {
		t.Errorf("the manager is in the priority level %q, and an agent in %q", own, others)
	}
}

func TestAPermissionThatTheManagerLacksIsLoggedAndNotCalledBusy(t *testing.T) {
	ctx, head := t.Context(), newEntity(t).head
	role := &rbacv1.ClusterRole{}
	must(t, env.Client.Get(ctx, client.ObjectKey{Name: "mnemo-manager"}, role))
	whole := role.DeepCopy().Rules
	for i, rule := range role.Rules {
		if slices.Contains(rule.Resources, "pages") {
			role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "get" })
		}
	}
	must(t, env.Client.Update(ctx, role))
	defer func() {
		role.Rules = whole
		must(t, env.Client.Update(ctx, role))
	}()
	env.Reconfigure(t, func(*manager.Options) {}) // A new manager has no Page in its cache.

	keyed := remembering("Eats marzipan.")
	keyed.Changes[0].Key = "sweets"
	err := env.Client.Patch(ctx, head, sending(t, keyed))
	if !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want Forbidden", err)
	}
	wantError(t, err, `cannot get resource "pages"`)
	if log := env.ManagerLog(t); !strings.Contains(log, `msg="Could not check a write"`) || !strings.Contains(log, `cannot get resource \"pages\"`) || strings.Contains(log, "marzipan") {
		t.Errorf("the log should give the cause and no content:\n%s", log)
	}

	view := inlineView(head.Namespace, v1alpha1.ViewSource{Memories: &v1alpha1.SourceReference{Name: head.Name}})
	view.Spec.Mode = v1alpha1.ViewLive
	must(t, env.Client.Create(ctx, view))
	awaitShown(t, env.Kubectl(t, head.Namespace), "views", `"reason": "Forbidden"`)
}
