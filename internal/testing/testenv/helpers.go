package testenv

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// patience is generous, since only a failing test waits this long.
const patience = 90 * time.Second

// Eventually fails the test, with the last error, unless check soon returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Within(t, patience, check)
}

// Within is Eventually for a behaviour that has a stated deadline.
func Within(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", limit, err)
		}
		time.Sleep(pause)
	}
}

// Slow skips a test that takes several seconds, under the -short that `make test` passes. CI runs it.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this is slow; run it with `make test PACKAGES=./...`")
	}
}

// Long skips a test, whose name must start with TestLong, unless `make test-long` runs it.
func Long(t testing.TB) {
	t.Helper()
	if os.Getenv("MNEMO_TEST_LONG") == "" {
		t.Skip("this needs full size or many minutes; run it with `make test-long`")
	}
}

// Namespace creates a namespace for one test and returns its name.
func (e *Env) Namespace(t testing.TB) string {
	t.Helper()
	return e.public().Namespace(t)
}

// Fold moves every commit of a head into Pages now. The manager must be running.
func (e *Env) Fold(t testing.TB, kind v1alpha1.EntityKind, namespace, name string) {
	t.Helper()
	if err := e.public().Fold(t.Context(), kind, namespace, name); err != nil {
		t.Fatal(err)
	}
}

// ClientFor returns a client that acts with config and reads from the API server.
func ClientFor(t testing.TB, config *rest.Config) client.WithWatch {
	t.Helper()
	c, err := client.NewWithWatch(config, client.Options{Scheme: manager.NewScheme()})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// API returns a client of the mnemo.dev API that acts with config.
func API(t testing.TB, config *rest.Config) rest.Interface {
	t.Helper()
	api, err := storage.Connect(config)
	if err != nil {
		t.Fatal(err)
	}
	return api
}

// User returns the configuration of a user who is granted the rules in the namespace.
func (e *Env) User(t testing.TB, namespace, name string, rules ...rbacv1.PolicyRule) *rest.Config {
	t.Helper()
	config, err := e.ConfigFor(name)
	if err != nil {
		t.Fatal(err)
	}
	if len(rules) > 0 {
		role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "role-"}, Rules: rules}
		if err := e.Client.Create(t.Context(), role); err != nil {
			t.Fatal(err)
		}
		e.bind(t, namespace, name, rbacv1.RoleRef{Kind: "Role", Name: role.Name}, rules[0])
	}
	return config
}

// Bind grants the user a ClusterRole in the namespace.
func (e *Env) Bind(t testing.TB, namespace, user, clusterRole string) {
	t.Helper()
	var role rbacv1.ClusterRole
	if err := e.Client.Get(t.Context(), client.ObjectKey{Name: clusterRole}, &role); err != nil {
		t.Fatal(err)
	}
	e.bind(t, namespace, user, rbacv1.RoleRef{Kind: "ClusterRole", Name: clusterRole}, role.Rules[0])
}

// bind returns once the API server's authorizer, which reads from a cache, applies the role's first rule.
func (e *Env) bind(t testing.TB, namespace, user string, role rbacv1.RoleRef, first rbacv1.PolicyRule) {
	t.Helper()
	err := e.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "binding-"},
		RoleRef:    role,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	if err != nil {
		t.Fatal(err)
	}
	access := &authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: first.Verbs[0], Group: first.APIGroups[0], Resource: first.Resources[0],
	}
	access.Resource, access.Subresource, _ = strings.Cut(access.Resource, "/")
	if len(first.ResourceNames) > 0 {
		access.Name = first.ResourceNames[0]
	}
	Eventually(t, func() error {
		review := new(authorizationv1.SubjectAccessReview)
		review.Spec.User, review.Spec.ResourceAttributes = user, access
		if err := e.Client.Create(t.Context(), review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("the new RoleBinding has no effect")
	})
}
