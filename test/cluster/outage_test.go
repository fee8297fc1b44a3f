package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestWithTheWebhookDownWritesFailAndReadsWork(t *testing.T) {
	e := newEntity(t)
	ctx, namespace := t.Context(), e.head.Namespace
	env.StopManager(t)

	const down = "failed calling webhook"
	wantError(t, env.Client.Patch(ctx, e.head.DeepCopy(), sending(t, remembering("Likes cake."))), down)
	wantError(t, env.Client.Create(ctx, memories(namespace, "bob")), down)
	wantError(t, env.Client.Delete(ctx, e.root), down)
	if stored := env.Kubectl(t, namespace).Run("get", "memories,pages", "-o", "json"); !strings.Contains(stored, "Likes tea.") || strings.Contains(stored, "Likes cake.") {
		t.Errorf("read back:\n%s", stored)
	}
	must(t, env.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "unaffected"}}))

	env.StartManager(t)
	must(t, env.Client.Patch(ctx, e.head, sending(t, remembering("Likes cake."))))
	if e.head.State.Count != 2 {
		t.Errorf("%d items, want 2", e.head.State.Count)
	}
}

func TestANamespaceThatIsNoLongerServedIsReadOnly(t *testing.T) {
	ctx, head := t.Context(), newEntity(t).head
	env.Reconfigure(t, func(o *manager.Options) { o.Namespaces = []string{"default"} })
	wantError(t, env.Client.Patch(ctx, head, sending(t, remembering("Likes cake."))), "does not serve the namespace")
	wantError(t, env.Client.Delete(ctx, head), "does not serve the namespace")
	awaitShown(t, env.Kubectl(t, head.Namespace), "pages", "Likes tea.")
}

func TestEveryWebhookFailsClosedAndTouchesOnlyMnemosKinds(t *testing.T) {
	t.Parallel()
	check := func(name string, policy *admissionregistrationv1.FailurePolicyType, rules []admissionregistrationv1.RuleWithOperations) {
		if *policy != admissionregistrationv1.Fail {
			t.Errorf("%s has the failure policy %s", name, *policy)
		}
		for _, rule := range rules {
			if strings.Join(rule.APIGroups, ",") != v1alpha1.GroupVersion.Group {
				t.Errorf("%s intercepts the groups %q", name, rule.APIGroups)
			}
		}
	}
	var mutating admissionregistrationv1.MutatingWebhookConfiguration
	must(t, env.Client.Get(t.Context(), client.ObjectKey{Name: "mnemo"}, &mutating))
	for _, hook := range mutating.Webhooks {
		check(hook.Name, hook.FailurePolicy, hook.Rules)
	}
	var validating admissionregistrationv1.ValidatingWebhookConfiguration
	must(t, env.Client.Get(t.Context(), client.ObjectKey{Name: "mnemo"}, &validating))
	for _, hook := range validating.Webhooks {
		check(hook.Name, hook.FailurePolicy, hook.Rules)
	}
}

func TestDeletingANamespaceThatHoldsEveryKindFinishes(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(env.Binary("kube-controller-manager")); err != nil {
		t.Skip("this needs a KUBEBUILDER_ASSETS with kube-controller-manager, as .ci/run installs")
	}
	must(t, env.StartControllerManager("namespace", "garbagecollector"))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: env.Namespace(t)}}
	kubectl := env.Kubectl(t, namespace.Name)
	applySamples(t, kubectl)
	env.Fold(t, v1alpha1.KindMemories, namespace.Name, "alice")
	env.Fold(t, v1alpha1.KindTranscript, namespace.Name, "support")
	held := kubectl.Run("get", "mnemo", "-o", "jsonpath={.items[*].kind}")
	for kind := range strings.Lines(kubectl.Run("get", "crds", "-o", `jsonpath={range .items[*]}{.spec.names.kind}{"\n"}{end}`)) {
		if !slices.Contains(strings.Fields(held), strings.TrimSpace(kind)) {
			t.Fatalf("the namespace holds no %s", kind)
		}
	}

	must(t, env.Client.Delete(t.Context(), namespace))
	testenv.Eventually(t, func() error {
		if err := env.Client.Get(t.Context(), client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) {
			return errors.Join(err, fmt.Errorf("the namespace is still there: %+v", namespace.Status))
		}
		return nil
	})
}
