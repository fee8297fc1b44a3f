package health_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func (s *site) moveToBucket() {
	s.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"storage":"Bucket"}}`)
	testenv.Eventually(s, func() error {
		if s.head(s.alice).GetState().Moving {
			return errors.New("alice is still moving")
		}
		return nil
	})
}

// checkOnlyRoot passes once alice's root is the only Page of the namespace.
func (s *site) checkOnlyRoot() error {
	if pages := env.Pages(s, s.namespace); len(pages) != 1 || pages[s.head(s.alice).GetState().Root] == "" {
		return fmt.Errorf("there are %d Pages", len(pages))
	}
	return nil
}

func TestALargeValueWhoseCommitNeverCameIsSweptAndCannotCommitLater(t *testing.T) {
	testenv.Slow(t)
	m, s := observeManager(t, &env), newSite(t)
	s.moveToBucket()
	m.obstruct(func(r *http.Request) error {
		if r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "/memories/alice") {
			return errors.New("the connection broke")
		}
		return nil
	})
	_, err := s.memories().Apply(t.Context(), []client.Change[any]{{Action: client.Create, Value: client.Value[any]{Content: text(600)}}})
	var staged string
	for name := range env.Objects(t, s.namespace) {
		if naming.StagedNumber(name) > 0 {
			staged = name
		}
	}
	if !errors.Is(err, client.ErrUncertain) || staged == "" {
		t.Fatalf("the write got %v, and staged %q", err, staged)
	}

	m.restart(t) // Nothing in the head tells of the object, so it takes a census.
	m.hurry(t, 5*time.Minute, s.checkOnlyRoot)
	late := v1alpha1.Request{Manager: &v1alpha1.ManagerRequest{Staged: staged}}
	_, err = storage.New(testenv.API(t, env.Manager.Config), 1).Patch(t.Context(), s.alice, "", []v1alpha1.Request{late})
	s.wantRefusal(err, v1alpha1.ReasonBusy, "came first")
	s.wantItems(0)
}

func TestTheCensusClearsWhatABackupLeftInEitherPlace(t *testing.T) {
	m, s := observeManager(t, &env), newSite(t)
	s.moveToBucket()
	bucket, err := manager.OpenBucket(t.Context(), env.Manager.Config, env.Manager.Options)
	s.must(err)
	s.store.UseBucket(bucket)
	own, headless, chat := storage.PlaceOf(s.head(s.alice)), storage.PlaceOf(s.head(s.alice)), storage.PlaceOf(s.head(s.chat))
	headless.Subject.ID = uuid.NewString()
	for _, at := range []storage.Place{own.In(""), chat.In(own.Folder), headless} {
		const data = `{"format":1,"height":0}` + "\n" + `["k","left over"]` + "\n"
		s.must(s.store.SavePage(t.Context(), at, archive.Blob{Name: naming.PageName(at.Subject, 7, data), Data: data}))
	}
	m.hurry(t, 6*time.Hour, func() error {
		for name, data := range env.Pages(t, s.namespace) {
			if strings.Contains(data, "left over") {
				return errors.New(name + " is still there")
			}
		}
		return nil
	})
	s.wantItems(0)
}
