package compat

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// keptEntities are those that keep-local.sh makes.
var keptEntities = map[string]v1alpha1.EntityKind{
	"alice": v1alpha1.KindMemories, "bob": v1alpha1.KindMemories,
	"support": v1alpha1.KindTranscript, "brief": v1alpha1.KindTranscript, "escaped": v1alpha1.KindTranscript,
}

// A release is the folder into which an archive of testdata/local was unpacked.
type release string

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	archives, _ := filepath.Glob("testdata/local/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("testdata/local is empty")
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".tar.gz"), func(t *testing.T) {
			dir := t.TempDir()
			if said, err := exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, said)
			}
			test(t, release(dir))
		})
	}
}

func (r release) read(t *testing.T, file string) string {
	content, err := os.ReadFile(filepath.Join(string(r), file))
	check(t, err)
	return string(content)
}

// etcdVersion reads the output of etcd --version.
func etcdVersion(t *testing.T, output string) *version.Version {
	first, _, _ := strings.Cut(output, "\n")
	v, err := version.ParseMajorMinor(strings.TrimPrefix(first, "etcd Version: "))
	check(t, err)
	return v
}

func TestALocalFolderOfAnEarlierReleaseOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		output, err := exec.CommandContext(t.Context(), env.Binary("etcd"), "--version").Output()
		check(t, err)
		if here, wrote := etcdVersion(t, string(output)), etcdVersion(t, r.read(t, "etcd-version")); here.LessThan(wrote) {
			t.Skipf("etcd %s wrote the folder, and the etcd of KUBEBUILDER_ASSETS is only %s", wrote, here)
		}
		opened := testenv.Start(t, func(o *testenv.Options) { o.ControlPlane.Dir = filepath.Join(string(r), "folder") })
		s := siteIn(t, opened, "default")
		s.wantObjectsOf(r)
		s.wantEntitiesOf(r)
		s.wantViews()
	})
}

func TestTheDumpOfAnEarlierReleasesFolderOpensWhole(t *testing.T) {
	testenv.Slow(t)
	eachRelease(t, func(t *testing.T, r release) {
		s := newSite(t, &env)
		s.create(r.read(t, dumpFile), 3)
		s.wantObjectsOf(r)
		s.wantEntitiesOf(r)
		s.wantViews()
	})
}

func TestTheExportsOfAnEarlierReleasesFolderOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		s := newSite(t, &env)
		for _, object := range parseDump(t, r.read(t, dumpFile)).Items {
			if object.GetKind() == "ContentContract" {
				object.SetNamespace(s.namespace)
				object.SetResourceVersion("")
				check(t, env.Client.Create(t.Context(), &object))
			}
		}
		for name := range keptEntities {
			check(t, errorOf(s.client.Restore(t.Context(), s.ref(name), strings.NewReader(r.read(t, name+".export")))))
		}
		s.wantEntitiesOf(r)
	})
}

// wantObjectsOf waits until every head is ready, and compares the objects with the release's dump.
func (s site) wantObjectsOf(r release) {
	s.Run("wait", "--for=condition=Ready", "--timeout=90s", "--all", "memories,transcripts,transcriptappends")
	s.Run("wait", "--for=condition=Ready", "--timeout=90s", "memoryapply/remember")
	if diff := cmp.Diff(essence(s.t, r.read(s.t, dumpFile)), essence(s.t, s.dump())); diff != "" {
		s.t.Errorf("the objects differ: %s", diff)
	}
}

// wantViews checks that the Live View has followed one more write, and that the Once View has kept its capture.
func (s site) wantViews() {
	s.Run("wait", "--for=jsonpath={.status.count}=3", "--timeout=90s", "view/live")
	s.Run("wait", "--for=condition=Ready", "--timeout=90s", "view/once")
	if got := s.Run("get", "view", "once", "-o", "jsonpath={.status.entries[*].content}"); got != "Likes tea." {
		s.t.Errorf("the Once View has %q", got)
	}
}

// entity is what Memories and Transcripts have in common.
type entity interface {
	Export(context.Context, io.Writer) (client.Inventory, error)
	Verify(context.Context) (client.Inventory, error)
}

// wantEntitiesOf compares each entity with the release's export of it, and then folds it, writes to it and verifies it.
func (s site) wantEntitiesOf(r release) {
	t, ctx := s.t, s.t.Context()
	for name, kind := range keptEntities {
		var opened entity
		var write func() error
		if kind == v1alpha1.KindMemories {
			m, err := client.OpenMemories[json.RawMessage](ctx, s.client, s.ref(name))
			check(t, err)
			opened, write = m, func() error {
				return errorOf(m.Apply(ctx, []change{{Action: client.Create, Value: client.Value[json.RawMessage]{Content: "After."}}}))
			}
		} else {
			chat, err := client.OpenTranscript(ctx, s.client, s.ref(name))
			check(t, err)
			opened, write = chat, func() error {
				return errorOf(chat.Append(ctx, []client.Message{{Role: v1alpha1.RoleUser, Content: "After."}}))
			}
		}
		s.env.Fold(t, kind, s.namespace, name)
		wantAllOf(t, r.read(t, name+".export"), s.export(opened.Export))
		check(t, write())
		check(t, errorOf(opened.Verify(ctx)))
	}
}
