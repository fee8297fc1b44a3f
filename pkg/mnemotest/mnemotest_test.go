package mnemotest_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
)

var remember = client.RawPatch(types.JSONPatchType,
	[]byte(`[{"op":"add","path":"/requests","value":[{"changes":[{"action":"create","value":{"content":"Likes tea."}}]}]}]`))

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNew(t *testing.T) {
	t.Parallel()
	exercise(t, env)
}

func TestInstall(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	binaries, err := mnemotest.Binaries(t.Context())
	must(t, err)
	environment := &envtest.Environment{BinaryAssetsDirectory: binaries, UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}
	_, err = environment.Start()
	must(t, err)
	t.Cleanup(func() { must(t, environment.Stop()) })
	earlier := testenv.ClientFor(t, environment.Config)
	kept := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kept"}}
	must(t, earlier.Create(t.Context(), kept))
	env, err := mnemotest.Install(t.Context(), environment)
	must(t, err)
	must(t, earlier.Get(t.Context(), client.ObjectKeyFromObject(kept), kept))
	t.Cleanup(func() { must(t, env.Stop()) })
	exercise(t, env)
}

func TestInstallRefusesAnEnvironmentWithoutItsOwnControlPlane(t *testing.T) {
	for want, environment := range map[string]*envtest.Environment{
		"has not been started": {},
		"existing cluster":     {UseExistingCluster: new(true), Config: &rest.Config{}},
	} {
		if _, err := mnemotest.Install(t.Context(), environment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheManualShowsOnlyCodeThatIsCompiledHere(t *testing.T) {
	manual, err := os.ReadFile("../../docs/testing.md")
	must(t, err)
	examples, err := os.ReadFile("example_test.go")
	must(t, err)
	blocks := strings.Split(string(manual), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the manual has no code")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(string(examples), code) {
			t.Errorf("example_test.go lacks:\n%s", code)
		}
	}
}

func exercise(t *testing.T, env *mnemotest.Env) {
	ctx, admin := t.Context(), testenv.ClientFor(t, env.Config())
	create := func(t *testing.T) *v1alpha1.Memories {
		head := &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace(t), Name: "alice"}}
		must(t, admin.Create(ctx, head))
		return head
	}

	t.Run("a lost response hides one write that took effect", func(t *testing.T) {
		head := create(t)
		config, loseNextResponse := mnemotest.Lossy(env.Config())
		lossy := testenv.ClientFor(t, config)
		loseNextResponse()
		must(t, lossy.Get(ctx, client.ObjectKeyFromObject(head), head))
		must(t, lossy.Patch(ctx, head, remember, client.DryRunAll))
		if err := lossy.Patch(ctx, head, remember); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("got %v, want a broken connection", err)
		}
		must(t, lossy.Patch(ctx, head, remember))
		if head.State.Count != 2 {
			t.Errorf("%d items, want the lost write's and the next one's", head.State.Count)
		}
	})

	t.Run("a forced fold empties the journal and loses no Record", func(t *testing.T) {
		head := create(t)
		must(t, admin.Patch(ctx, head, remember))
		must(t, env.Fold(ctx, v1alpha1.KindMemories, head.Namespace, head.Name))
		var folded v1alpha1.Memories
		must(t, admin.Get(ctx, client.ObjectKeyFromObject(head), &folded))
		if s := folded.State; len(s.Journal) != 0 || s.Root == "" || s.Count != 1 || s.Sequence != 1 {
			t.Errorf("state after the fold: %+v", s)
		}
		var records v1alpha1.RecordList
		must(t, admin.List(ctx, &records, client.InNamespace(head.Namespace)))
		if len(records.Items) != 1 {
			t.Errorf("%d Records, want 1", len(records.Items))
		}
		if err := env.Fold(ctx, v1alpha1.KindTranscript, head.Namespace, head.Name); !apierrors.IsNotFound(err) {
			t.Errorf("folding a head that does not exist: %v", err)
		}
	})

	t.Run("an Inline View is answered", func(t *testing.T) {
		head := create(t)
		must(t, admin.Patch(ctx, head, remember))
		view := &v1alpha1.View{ObjectMeta: metav1.ObjectMeta{Namespace: head.Namespace, Name: "read"}, Spec: v1alpha1.ViewSpec{
			Mode:    v1alpha1.ViewInline,
			Sources: []v1alpha1.ViewSource{{Name: "facts", Memories: &v1alpha1.SourceReference{Name: "alice"}, Select: &v1alpha1.Select{All: true}}},
		}}
		must(t, admin.Create(ctx, view, client.DryRunAll))
		if entries := view.Capture.Entries; len(entries) != 1 || entries[0].Content != "Likes tea." {
			t.Errorf("captured %+v", entries)
		}
	})

	t.Run("another user has no rights", func(t *testing.T) {
		config, err := env.ConfigFor("bob")
		must(t, err)
		if err := testenv.ClientFor(t, config).Patch(ctx, create(t), remember); !apierrors.IsForbidden(err) {
			t.Errorf("got %v, want Forbidden", err)
		}
	})
}
