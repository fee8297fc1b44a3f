package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// owner returns a user whom RBAC allows every ordinary verb, so that only admission can refuse.
func owner(t *testing.T, namespace string) client.Client {
	t.Helper()
	return testenv.ClientFor(t, env.User(t, namespace, "owner", rbacv1.PolicyRule{
		APIGroups: []string{"mnemo.dev"},
		Resources: []string{"*"},
		Verbs:     []string{"get", "list", "create", "update", "patch", "delete", "deletecollection", v1alpha1.VerbApply},
	}))
}

func merging(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func wantRefusal(t *testing.T, what string, err error) {
	t.Helper()
	if !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err) && !apierrors.IsInvalid(err) {
		t.Errorf("%s: got %v, want a refusal", what, err)
	}
}

func TestASubmittedStateIsIgnored(t *testing.T) {
	t.Parallel()
	e := newEntity(t)
	ctx, user := t.Context(), owner(t, e.head.Namespace)
	const forged = `{"state":{"sequence":99,"count":0,"root":null}}`
	for name, submit := range map[string]func(client.Object) error{
		"by a patch":           func(o client.Object) error { return user.Patch(ctx, o, merging(forged)) },
		"through status":       func(o client.Object) error { return user.Status().Patch(ctx, o, merging(forged)) },
		"by removing it whole": func(o client.Object) error { return user.Patch(ctx, o, merging(`{"state":null}`)) },
	} {
		after := memories(e.head.Namespace, e.head.Name)
		must(t, submit(after))
		if diff := cmp.Diff(e.head.State, after.State); diff != "" {
			t.Errorf("%s, the state changed:\n%s", name, diff)
		}
	}
}

func TestOnlyARestorerCreatesStatePagesOrSystemRecords(t *testing.T) {
	t.Parallel()
	e, namespace := newEntity(t), env.Namespace(t)
	user := owner(t, namespace)
	for _, o := range []client.Object{backedUp(e.head, namespace), backedUp(e.root, namespace), backedUp(e.record, namespace)} {
		err := user.Create(t.Context(), o)
		wantRefusal(t, o.GetName(), err)
		wantError(t, err, v1alpha1.VerbRestore)
	}
}

func TestNotEvenAnAdministratorMakesTheManagersRequests(t *testing.T) {
	t.Parallel()
	e := newEntity(t)
	must(t, env.Client.Patch(t.Context(), e.head, sending(t, remembering("Likes cake."))))
	uid := string(e.head.UID)
	asSomeoneElse := remembering("Likes gin.")
	asSomeoneElse.Manager = &v1alpha1.ManagerRequest{UID: uid, User: "someone-else"}
	for name, request := range map[string]v1alpha1.Request{
		"a fold":         {Manager: &v1alpha1.ManagerRequest{UID: uid, Fold: &v1alpha1.Fold{From: e.root.Name, Root: e.root.Name, Commits: 1}}},
		"a verification": {Manager: &v1alpha1.ManagerRequest{UID: uid, Verified: true}},
		"an actor":       asSomeoneElse,
	} {
		if err := env.Client.Patch(t.Context(), e.head.DeepCopy(), sending(t, request)); !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v, want Forbidden", name, err)
		}
	}
}

func TestASystemRecordCannotBeRewrittenOrForestalled(t *testing.T) {
	t.Parallel()
	e := newEntity(t)
	ctx, namespace := t.Context(), e.head.Namespace
	user := owner(t, namespace)
	wantRefusal(t, "another user", user.Patch(ctx, e.record.DeepCopy(), merging(`{"spec":{"user":"someone-else"}}`)))
	wantRefusal(t, "another type", user.Patch(ctx, e.record.DeepCopy(), merging(`{"spec":{"type":"Custom"}}`)))
	// Without its labels, a Record would escape erasure.
	wantRefusal(t, "no labels", user.Patch(ctx, e.record.DeepCopy(), merging(`{"metadata":{"labels":null}}`)))

	custom := object(t, "Record", namespace, "mine", "spec: {type: Custom}")
	must(t, user.Create(ctx, custom))
	wantRefusal(t, "a promotion", user.Patch(ctx, custom, merging(`{"spec":{"type":"MemoriesChanged"}}`)))

	next := naming.RecordName(naming.Subject(e.head), e.head.State.Sequence+1)
	wantRefusal(t, "the next commit's name", user.Create(ctx, object(t, "Record", namespace, next, "spec: {type: Custom}")))
	must(t, user.Patch(ctx, e.head, sending(t, remembering("Likes cake."))))
	awaitWriter(t, namespace, 2, "owner")
}

func TestAPageInUseCannotBeChangedOrDeleted(t *testing.T) {
	t.Parallel()
	e := newEntity(t)
	ctx := t.Context()
	for name, user := range map[string]client.Client{"an owner": owner(t, e.head.Namespace), "an administrator": env.Client} {
		wantRefusal(t, name+" edits", user.Patch(ctx, e.root.DeepCopy(), merging(`{"spec":{"data":"{}"}}`)))
		wantRefusal(t, name+" unlabels", user.Patch(ctx, e.root.DeepCopy(), merging(`{"metadata":{"labels":null}}`)))
		wantRefusal(t, name+" deletes", user.Delete(ctx, e.root))
		wantRefusal(t, name+" deletes all", user.DeleteAllOf(ctx, &v1alpha1.Page{}, client.InNamespace(e.head.Namespace)))
	}
	var after v1alpha1.Page
	must(t, env.Client.Get(ctx, client.ObjectKeyFromObject(e.root), &after))
	if after.ResourceVersion != e.root.ResourceVersion {
		t.Errorf("the Page changed:\n%s", cmp.Diff(e.root, &after))
	}
}
