package cluster

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func testNamespacedInstall(t *testing.T, d *deployment) {
	ctx, container := t.Context(), &d.pod.Spec.Containers[0]
	installed := slices.Clone(container.Args)
	grant := func(namespace string) {
		d.Kubectl(t, namespace).Run("create", "rolebinding", "mnemo-manager", "--clusterrole=mnemo-manager", "--serviceaccount=mnemo-system:mnemo-manager")
	}
	d.kubectl.Run("create", "namespace", "doomed")
	grant("doomed")
	container.Args = append(slices.Clone(installed), "--namespaces=doomed")
	r := d.startReplica(t)
	d.route(t, r, "agents")
	applySamples(t, d.Kubectl(t, "agents"))
	wantInlineViews(t, d, "agents")
	if strings.Contains(r.Output(), "is forbidden") {
		t.Errorf("the manager lacks a permission:\n%s", r.Output())
	}

	wantError(t, d.Client.Create(ctx, memories("default", "alice")), `does not serve the namespace "default"`)
	for _, kind := range []string{"memories", "pages", "configmaps"} {
		_, _, err := d.kubectl.Try("", "get", kind, "--namespace=default", "--as="+localcluster.ManagerUser)
		wantError(t, err, "forbidden")
	}

	// Deleting a namespace takes its RoleBindings first.
	doomed, head := d.Kubectl(t, "doomed"), memories("doomed", "alice")
	head.Spec.DeletionProtection = true
	must(t, d.Client.Create(ctx, head))
	must(t, d.Client.Patch(ctx, head, sending(t, remembering(strings.Repeat("Likes tea. ", 1000)))))
	awaitShown(t, doomed, "pages", "Likes tea.")
	d.Bind(t, "doomed", "editor", "mnemo-editor")
	editor := testenv.ClientFor(t, d.User(t, "doomed", "editor",
		rbacv1.PolicyRule{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"pages"}, Verbs: []string{"deletecollection"}}))
	doomed.Run("delete", "rolebinding", "mnemo-manager")
	must(t, r.Signal(syscall.SIGTERM))
	must(t, r.Exit(t))
	next := d.startReplica(t)
	d.route(t, next, "agents")

	t.Run("the other namespaces are served without the role in one", func(t *testing.T) {
		agents := d.Kubectl(t, "agents")
		must(t, d.Client.Create(ctx, memories("agents", "bob")))
		agents.Run("wait", "memories/bob", "--for=condition=Ready", "--timeout=60s")
		wantError(t, d.Client.Patch(ctx, head, sending(t, remembering("Likes cake."))), "has lost its role")
	})

	t.Run("only an administrator finishes deleting that namespace", func(t *testing.T) {
		release := merging(`{"metadata":{"finalizers":null}}`)
		wantError(t, d.Client.Patch(ctx, head, release), "has lost its role")
		const unprotect = `{"spec":{"deletionProtection":false}}`
		wantError(t, editor.Delete(ctx, head), "is protected")
		wantError(t, editor.Patch(ctx, head, merging(unprotect)), "has lost its role")
		wantError(t, d.Client.Patch(ctx, head, merging(`{"spec":{"deletionProtection":false,"history":{"limit":1}}}`)), "has lost its role")
		doomed.Run("patch", "memories", "alice", "--type=merge", "-p", unprotect)
		must(t, editor.Delete(ctx, head))
		wantError(t, editor.Patch(ctx, head, release), "has lost its role")
		wantError(t, editor.DeleteAllOf(ctx, &v1alpha1.Page{}, client.InNamespace("doomed")), "has lost its role")

		doomed.Run("patch", "memories", "alice", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		doomed.Run("delete", "pages,records", "--all")
		if err := d.Client.Get(ctx, client.ObjectKeyFromObject(head), head); !apierrors.IsNotFound(err) {
			t.Errorf("the head is still there: %v", err)
		}
	})

	t.Run("it is served again once it has the role", func(t *testing.T) {
		grant("doomed")
		testenv.Eventually(t, func() error { return d.Client.Create(ctx, memories("doomed", "carol")) })
		doomed.Run("wait", "memories/carol", "--for=condition=Ready", "--timeout=90s")
	})

	t.Run("a replica that may not list its objects is not ready, and can still be stopped", func(t *testing.T) {
		container.Args = slices.DeleteFunc(installed, func(arg string) bool { return strings.HasPrefix(arg, "--namespaces") })
		stuck := d.startReplica(t)
		stuck.Await(t, func() error {
			if !strings.Contains(stuck.Output(), "is forbidden") {
				return errors.New("it has not tried to list yet")
			}
			return stuck.probe(t, container.LivenessProbe)
		})
		wantError(t, stuck.probe(t, container.ReadinessProbe), "[-]informers")
		must(t, stuck.Signal(syscall.SIGTERM))
		if err := stuck.Exit(t); err == nil || !strings.Contains(stuck.Output(), "before it could list") {
			t.Errorf("exit %v:\n%s", err, stuck.Output())
		}
	})

	t.Run("a replica that has lost its last namespace stays ready, so that the cluster can delete it", func(t *testing.T) {
		doomed.Run("delete", "rolebinding", "mnemo-manager")
		d.Kubectl(t, "agents").Run("delete", "rolebinding", "mnemo-manager")
		next.Await(t, func() error {
			if err := d.Client.Create(ctx, memories("agents", "dora"), client.DryRunAll); err == nil {
				return errors.New("writes are still admitted")
			}
			return nil
		})
		must(t, next.probe(t, container.ReadinessProbe))
	})
}
