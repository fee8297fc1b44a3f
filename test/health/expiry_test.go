package health_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const day = 24 * time.Hour

func lasting(ttl time.Duration) v1alpha1.Request {
	request := withSecret(v1alpha1.ActionPut)
	request.Changes[0].TTLSeconds = new(int32(ttl / time.Second))
	return request
}

func (s *site) configure(ref storage.Ref, spec string) {
	s.kubectl.Run("patch", ref.Kind.Resource(), ref.Name, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (s *site) checkDeleted(ref storage.Ref) error {
	if _, err := s.store.Head(s.Context(), ref); !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s is still there", ref.Name)
	}
	return nil
}

func TestAnEntityWithNothingDueCostsNoRequestAndWakesWhenSomethingIs(t *testing.T) {
	testenv.Slow(t)
	m := observeManager(t, &env)
	s, busy := newSite(t), newSite(t)
	s.configure(s.alice, `{"history":{"ttlSeconds":172800}}`)
	s.configure(s.chat, `{"ttlSecondsAfterLastWrite":259200}`)
	s.write(s.alice, lasting(day), creating("", 0))
	s.write(s.chat, saying(0))
	m.hurry(t, 30*time.Second, func() error { return errors.Join(s.checkSettled(s.alice), s.checkSettled(s.chat)) })

	m.restart(t)
	m.awaitCensus(t, 5*time.Minute)
	m.clock.Step(6 * time.Hour)
	busy.writeAndFold(withSecret(v1alpha1.ActionCreate), deleting("secret"))
	busy.awaitErased()
	if sent := m.sent(s.namespace); len(sent) > 0 {
		t.Errorf("the manager sent %d requests with nothing due: %q", len(sent), sent)
	}

	m.clock.Step(day)
	s.awaitErased()
	s.wantItems(1)
	if stored := s.storedRecords(); len(stored) != 4 {
		t.Fatalf("%d Records are left before any is due", len(stored))
	}
	m.clock.Step(day)
	s.awaitRecords(1, 1)
	s.head(s.chat)
	m.clock.Step(day)
	testenv.Eventually(t, func() error { return s.checkDeleted(s.chat) })
	s.awaitRecords(0, 0)
}

func TestARecordExpiresWhileItsCommitIsStillInTheJournal(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.configure(s.alice, `{"history":{"ttlSeconds":3}}`)
	s.write(s.alice, creating("", 0))
	s.awaitRecords(1, 1)
	testenv.Within(t, erasureDeadline, func() error {
		if len(s.storedRecords()) > 0 {
			return errors.New("the Record is still there")
		}
		return nil
	})
	s.wantItems(1)
}

// holdUp stops the manager's first request of a method to a head, until release is called.
func (m *observedManager) holdUp(method string, ref storage.Ref) (reached chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(reached)
		<-released
	})
	m.obstruct(func(request *http.Request) error {
		if request.Method == method && strings.HasSuffix(request.URL.Path, ref.Namespace+"/"+ref.Kind.Resource()+"/"+ref.Name) {
			hold()
		}
		return nil
	})
	return reached, func() { close(released) }
}

func TestAWriteWinsOverAnExpiryThatIsUnderWay(t *testing.T) {
	testenv.Slow(t)
	m := observeManager(t, &env)
	s := newSite(t)
	reached, release := m.holdUp(http.MethodPatch, s.alice)
	other := creating("other", 0)
	other.Changes[0].TTLSeconds = new(int32(1))
	s.write(s.alice, lasting(time.Second), other)
	<-reached
	s.write(s.alice, lasting(day))
	release()
	s.awaitRecords(4, 4)
	if _, err := s.memories().ReadKey(t.Context(), "secret"); err != nil {
		t.Errorf("the renewed item: %v", err)
	}
	s.wantItems(1)

	reached, release = m.holdUp(http.MethodDelete, s.chat)
	s.configure(s.chat, `{"ttlSecondsAfterLastWrite":3}`)
	<-reached
	s.write(s.chat, saying(0))
	written := time.Now()
	release()
	testenv.Eventually(t, func() error { return s.checkDeleted(s.chat) })
	if lived := time.Since(written); lived < 2900*time.Millisecond {
		t.Errorf("the entity was gone %s after a write", lived)
	}
}

func TestAProtectedEntityOutlivesItsTTL(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	s := newSite(t)
	s.configure(s.alice, `{"ttlSecondsAfterLastWrite":1,"deletionProtection":true}`)
	s.configure(s.chat, `{"ttlSecondsAfterLastWrite":3}`)
	testenv.Eventually(t, func() error { return s.checkDeleted(s.chat) })
	s.wantItems(0)
	s.configure(s.alice, `{"deletionProtection":false}`)
	testenv.Eventually(t, func() error { return s.checkDeleted(s.alice) })
}
