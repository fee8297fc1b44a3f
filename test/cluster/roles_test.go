package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestEachRoleCanDoItsJobAndNoOther(t *testing.T) {
	t.Parallel()
	e := newEntity(t)
	ctx, home, spare, foreign := t.Context(), e.head.Namespace, env.Namespace(t), env.Namespace(t)
	must(t, env.Client.Create(ctx, object(t, "Transcript", home, "chat", "")))

	// Dry runs go through authorization and admission like any write, and leave the fixture as it is.
	create := func(o client.Object) func(client.Client) error {
		return func(c client.Client) error {
			return c.Create(ctx, o.DeepCopyObject().(client.Object), client.DryRunAll)
		}
	}
	list := func(kind, namespace string) func(client.Client) error {
		return func(c client.Client) error {
			objects, err := object(t, kind+"List", namespace, "list", "items: []").ToList()
			must(t, err)
			return c.List(ctx, objects, client.InNamespace(namespace))
		}
	}
	write := func(c client.Client) error {
		return c.Patch(ctx, memories(home, "alice"), sending(t, remembering("Likes cake.")), client.DryRunAll)
	}
	remove := func(o client.Object) func(client.Client) error {
		return func(c client.Client) error { return c.Delete(ctx, o, client.DryRunAll) }
	}
	const remember = "spec: {memories: alice, changes: [{action: create, value: {content: Likes cake.}}]}"

	actions := []struct {
		name    string
		allowed string
		do      func(client.Client) error
	}{
		{"read Memories", "reader editor restorer", list("Memories", home)},
		{"read Transcripts", "reader editor restorer", list("Transcript", home)},
		{"read Pages", "reader editor restorer", list("Page", home)},
		{"read Records", "reader editor restorer", list("Record", home)},
		{"read Views", "reader editor restorer", list("View", home)},
		{"read commands", "reader editor", list("MemoryApply", home)},
		{"read another namespace", "", list("Memories", foreign)},
		{"patch a head", "editor", write},
		{"create a MemoryApply", "agent editor", create(object(t, "MemoryApply", home, "new", remember))},
		{"create a TranscriptAppend", "agent editor", create(object(t, "TranscriptAppend", home, "new", "spec: {transcript: chat, messages: [{role: user, content: Hi.}]}"))},
		{"retract by a command", "editor", create(object(t, "TranscriptAppend", home, "new", "spec: {transcript: chat, retract: {from: 0}}"))},
		{"redact by a command", "editor", create(object(t, "TranscriptAppend", home, "new", "spec: {transcript: chat, redact: [{index: 0}]}"))},
		{"create a MemoryApply in another namespace", "", create(object(t, "MemoryApply", foreign, "new", remember))},
		{"create a View", "editor restorer", create(object(t, "View", home, "new", "spec: {sources: [{name: facts, memories: {name: alice}}]}"))},
		{"create a contract", "editor restorer", create(object(t, "ContentContract", home, "new-v1", "spec: {key: new, version: 1}"))},
		{"create a Custom Record", "editor restorer", create(object(t, "Record", home, "new", "spec: {type: Custom}"))},
		{"create an empty head", "editor restorer", create(memories(home, "new"))},
		{"restore a head", "restorer", create(backedUp(e.head, spare))},
		{"restore a Page", "restorer", create(backedUp(e.root, spare))},
		{"restore a Record", "restorer", create(backedUp(e.record, spare))},
		{"delete a head", "editor restorer", remove(e.head)},
	}
	for _, role := range []string{"reader", "agent", "writer", "editor", "restorer"} {
		as(t, spare, role)
		user := as(t, home, role)
		for _, action := range actions {
			t.Run(role+"/"+action.name, func(t *testing.T) {
				err := action.do(user)
				if slices.Contains(strings.Fields(action.allowed), role) {
					must(t, err)
				} else if !apierrors.IsForbidden(err) {
					t.Errorf("got %v, want Forbidden", err)
				}
			})
		}
	}
}

func TestAWriteOnlyAgentsCommandIsStoredUnderItsName(t *testing.T) {
	t.Parallel()
	namespace := newEntity(t).head.Namespace
	must(t, as(t, namespace, "agent").Create(t.Context(), object(t, "MemoryApply", namespace, "learn",
		"spec: {memories: alice, changes: [{action: create, value: {content: Likes cake.}}]}")))
	awaitWriter(t, namespace, 2, "the-agent")
}

// awaitWriter waits for the Record of the commit that reached sequence, and checks who it names.
func awaitWriter(t *testing.T, namespace string, sequence int, want string) {
	t.Helper()
	var records v1alpha1.RecordList
	testenv.Eventually(t, func() error {
		err := env.Client.List(t.Context(), &records, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.LabelSequence: fmt.Sprint(sequence)})
		if err == nil && len(records.Items) != 1 {
			return fmt.Errorf("%d Records of sequence %d", len(records.Items), sequence)
		}
		return err
	})
	if got := records.Items[0].Spec.User; got != want {
		t.Errorf("the Record names %q, want %q", got, want)
	}
}

func TestNoRoleIsAggregatedIntoTheClustersOwn(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"manager", "reader", "agent", "writer", "editor", "restorer", "metrics-reader"} {
		var role rbacv1.ClusterRole
		must(t, env.Client.Get(t.Context(), client.ObjectKey{Name: "mnemo-" + name}, &role))
		for label := range role.Labels {
			if strings.Contains(label, "aggregate-to") {
				t.Errorf("%s has the label %s", role.Name, label)
			}
		}
	}
}

func TestTheManagerHasNoRightsBeyondItsJob(t *testing.T) {
	t.Parallel()
	for _, access := range []authorizationv1.ResourceAttributes{
		{Verb: "list", Resource: "secrets"},
		{Verb: "get", Resource: "secrets", Namespace: "default"},
		{Verb: "update", Resource: "configmaps", Namespace: "default"},
		{Verb: "create", Resource: "pods", Namespace: "mnemo-system"},
		{Verb: "impersonate", Resource: "users"},
		{Verb: "create", Group: rbacv1.GroupName, Resource: "rolebindings", Namespace: "default"},
		{Verb: "update", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
		{Verb: "create", Group: "mnemo.dev", Resource: "views", Namespace: "default"},
		{Verb: "deletecollection", Group: "mnemo.dev", Resource: "transcripts", Namespace: "default"},
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: localcluster.ManagerUser, ResourceAttributes: &access}}
		must(t, env.Client.Create(t.Context(), review))
		if review.Status.Allowed {
			t.Errorf("the manager may %s %s", access.Verb, access.Resource)
		}
	}
}
