package health_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestADeleteErasesWhatABackupTookAfterItsHead(t *testing.T) {
	t.Parallel()
	for name, afterDelete := range map[string][]v1alpha1.Request{"alone": nil, "and a small write": {creating("", 0)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.writeAndFold(withSecret(v1alpha1.ActionCreate))
			saved := s.head(s.alice)
			s.writeAndFold()
			s.writeAndFold()
			s.writeAndFold(withSecret(v1alpha1.ActionUpdate))
			pages, records := s.storedPages(), s.storedRecords()
			s.kubectl.Run("delete", "memories", "alice")

			// The head is verified, and in use, before the rest of the backup arrives.
			s.recreate(&pages[0], saved)
			s.await(s.alice, v1alpha1.ConditionReady, "Serving")
			s.recreate(append(asObjects(pages[1:]), asObjects(records)...)...)
			s.write(s.alice, deleting("secret"))
			s.awaitFold(s.alice)
			for _, request := range afterDelete {
				s.write(s.alice, request)
			}
			s.awaitErased()
			s.wantItems(1 + len(afterDelete))
		})
	}
}

func TestOnlyPagesThatMayHoldDeletedTextLoseTheirGrace(t *testing.T) {
	testenv.Slow(t)
	m := observeManager(t, &env)
	s := newSite(t)
	s.limitHistory(1)
	s.writeAndFold(withSecret(v1alpha1.ActionCreate))
	s.write(s.alice, deleting("secret"))
	s.awaitFold(s.alice)
	clean := s.head(s.alice).GetState().Root
	s.writeAndFold()
	s.awaitErased()

	m.clock.Step(40 * time.Second)
	s.writeAndFold()
	// Records are pruned after the sweep.
	s.awaitRecords(1, 5)
	if !s.hasPage(clean) {
		t.Fatal("a root that holds no deleted text was swept within its grace")
	}
	m.hurry(t, 30*time.Second, func() error {
		if s.hasPage(clean) {
			return errors.New("the replaced root is still there")
		}
		return nil
	})
}

func TestANewLeaderFinishesAnErasure(t *testing.T) {
	testenv.Slow(t)
	m := observeManager(t, &env)
	s := newSite(t)
	s.writeAndFold(withSecret(v1alpha1.ActionCreate))
	m.hurry(t, 30*time.Second, func() error { return s.checkSettled(s.alice) })
	m.obstruct(func(request *http.Request) error {
		if strings.Contains(request.URL.Path, s.namespace) && (request.Method == http.MethodDelete || request.Method == http.MethodPut) {
			return errors.New("the cable is cut")
		}
		return nil
	})
	s.write(s.alice, deleting("secret"))
	s.awaitFold(s.alice)
	s.writeAndFold()
	s.await(s.alice, v1alpha1.ConditionErased, "ErasureFailing")
	if !strings.Contains(env.ManagerLog(t), "the cable is cut") {
		t.Error("the cause is not in the log")
	}
	m.restart(t)
	s.awaitErased()
	s.await(s.alice, v1alpha1.ConditionErased, "Erasing")
}

func TestDeletesInQuickSuccessionShareAFold(t *testing.T) {
	t.Parallel()
	const count = 20
	s := newSite(t)
	var items []v1alpha1.Request
	for i := range count {
		items = append(items, creating(fmt.Sprint(i), 0))
	}
	s.writeAndFold(items...)
	start := time.Now()
	for i := range count {
		s.write(s.alice, deleting(fmt.Sprint(i)))
	}
	s.awaitFold(s.alice)
	took := time.Since(start)
	if folds := naming.FoldNumber(s.head(s.alice).GetState().Root) - 1; folds > int64(took/time.Second)+1 {
		t.Errorf("%d deletes made %d folds in %s", count, folds, took)
	}
}

func TestUnderAFullQuotaADeleteErasesWhatNeedsNoNewPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.writeAndFold(withSecret(v1alpha1.ActionCreate))
	s.writeAndFold()
	makeRoom := s.exhaustPages()
	s.write(s.alice, withSecret(v1alpha1.ActionUpdate), deleting("secret"))
	s.awaitRecords(5, 5)
	testenv.Within(t, erasureDeadline, func() error {
		if pages, records := countSecrets(s.storedPages()), countSecrets(s.storedRecords()); pages > 1 || records > 0 {
			return fmt.Errorf("the deleted text is in %d Pages, of which one is in use, and %d Records", pages, records)
		}
		return nil
	})
	if message := s.await(s.alice, v1alpha1.ConditionErased, "PagesRefused"); !strings.Contains(message, "count/pages.mnemo.dev") {
		t.Errorf("the condition says %q", message)
	}
	makeRoom()
	s.awaitErased()
	s.await(s.alice, v1alpha1.ConditionErased, "Erasing")
}

func TestAProtectedEntityInADeletedNamespaceSaysToExportIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"deletionProtection":true}}`)
	s.writeAndFold(withSecret(v1alpha1.ActionCreate))
	s.must(env.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	if message := s.await(s.alice, v1alpha1.ConditionReady, "NamespaceTerminating"); !strings.Contains(message, "export") {
		t.Errorf("the condition says %q", message)
	}
	s.write(s.alice, deleting("secret"))
	s.await(s.alice, v1alpha1.ConditionErased, "NamespaceTerminating")
	_, err := s.memories().Export(t.Context(), io.Discard)
	s.must(err)

	s.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"deletionProtection":false}}`)
	s.kubectl.Run("delete", "memories", "alice")
	s.awaitErased()
}
