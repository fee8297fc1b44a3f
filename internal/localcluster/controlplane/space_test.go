package controlplane

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

func TestAFolderWhoseEtcdIsFullStartsAndTakesWrites(t *testing.T) {
	if testing.Short() {
		t.Skip("this starts a control plane of its own")
	}
	ctx := t.Context()
	var said strings.Builder
	options := Options{Dir: t.TempDir(), NoFsync: true, EtcdArgs: []string{"--quota-backend-bytes=8388608"}, Progress: &said}
	var plane *ControlPlane
	var configMaps corev1client.ConfigMapInterface
	restart := func() {
		t.Helper()
		if plane != nil {
			must(t, plane.Stop())
		}
		said.Reset()
		starting, cancel := context.WithTimeout(ctx, 90*time.Second)
		defer cancel()
		started, err := Start(starting, options)
		must(t, err)
		t.Cleanup(func() { must(t, started.Stop()) })
		plane, configMaps = started, kubernetes.NewForConfigOrDie(started.Config()).CoreV1().ConfigMaps("default")
	}
	large := func(name string, version int) *corev1.ConfigMap {
		return &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Data:       map[string]string{"text": fmt.Sprint(version, strings.Repeat("a", 512<<10))},
		}
	}
	create := func(name string) error {
		_, err := configMaps.Create(ctx, large(name, 0), metav1.CreateOptions{})
		return err
	}
	// fill writes until etcd refuses, and returns how many writes it took.
	fill := func(write func(i int) error) (count int) {
		t.Helper()
		var err error
		for ; count < 200; count++ {
			if err = write(count); err != nil {
				break
			}
		}
		wantError(t, err, "database space exceeded")
		return count
	}

	t.Log("full of old versions")
	restart()
	must(t, create("revised"))
	fill(func(i int) error {
		_, err := configMaps.Update(ctx, large("revised", i+1), metav1.UpdateOptions{})
		return err
	})
	restart()
	must(t, create("after"))
	if strings.Contains(said.String(), "quota is raised") {
		t.Errorf("compacting made room, and yet: %s", &said)
	}

	t.Log("full of live data")
	stored := fill(func(i int) error { return create(fmt.Sprint("live-", i)) })
	// Defragmenting always frees a little, so the quota is cut until the objects alone are above it.
	options.EtcdArgs = []string{"--quota-backend-bytes=2097152"}
	restart()
	list, err := configMaps.List(ctx, metav1.ListOptions{})
	must(t, err)
	if len(list.Items) < stored+2 || !strings.Contains(said.String(), "quota is raised") {
		t.Errorf("%d of %d objects are left, and the start said: %s", len(list.Items), stored+2, &said)
	}
	must(t, create("last"))
	must(t, configMaps.Delete(ctx, "revised", metav1.DeleteOptions{}))
}
