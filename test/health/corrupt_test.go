package health_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// archived is how many items and messages archive stores. They take several Pages.
const archived = 4

var firstWrite = v1alpha1.Operation{ContextID: "run", Position: "1"}

func archivedItems() v1alpha1.Request {
	items := v1alpha1.Request{Operation: &firstWrite}
	for i := range archived {
		items.Changes = append(items.Changes, creating(fmt.Sprint("key-", i), 40).Changes...)
	}
	return items
}

func (s *site) archive() {
	messages := v1alpha1.Request{Operation: &firstWrite}
	for range archived {
		messages.Messages = append(messages.Messages, v1alpha1.Message{Role: v1alpha1.RoleUser, Content: text(40)})
	}
	s.write(s.alice, archivedItems())
	s.write(s.chat, messages)
	s.awaitFold(s.alice)
	s.awaitFold(s.chat)
}

// damage removes a Page, or alters its text, as only the manager's account or a fault in storage can.
func (s *site) damage(name, how string) (repair func()) {
	s.Helper()
	manager := testenv.ClientFor(s, env.Manager.Config)
	var page v1alpha1.Page
	s.must(manager.Get(s.Context(), types.NamespacedName{Namespace: s.namespace, Name: name}, &page))
	s.must(manager.Delete(s.Context(), &page))
	page.ResourceVersion = ""
	if how == "altered" {
		shorter := page.DeepCopy()
		shorter.Spec.Data = page.Spec.Data[:strings.LastIndex(strings.TrimSpace(page.Spec.Data), "\n")+1]
		s.must(manager.Create(s.Context(), shorter))
	}
	return func() {
		if how == "altered" {
			s.must(env.Client.Delete(s.Context(), page.DeepCopy()))
		}
		s.must(env.Client.Create(s.Context(), &page))
	}
}

func countOf[T any](values iter.Seq2[T, error]) (count int, err error) {
	for _, err := range values {
		if err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}

func firstOf[T any](events iter.Seq2[T, error]) (event T, err error) {
	for event, err = range events {
		break
	}
	return event, err
}

// A read returns how many items or messages it saw, where a whole answer has archived.
type read func() (int, error)

func wholeIf(whole bool, err error) (int, error) {
	if whole {
		return archived, err
	}
	return 0, err
}

func viewOf(ref storage.Ref, selection v1alpha1.Select) v1alpha1.ViewSpec {
	source, named := v1alpha1.ViewSource{Name: "source", Select: &selection}, &v1alpha1.SourceReference{Name: ref.Name}
	if ref.Kind == v1alpha1.KindMemories {
		source.Memories = named
	} else {
		source.Transcript = named
	}
	return v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{source}}
}

func (s *site) readsOf(ref storage.Ref) map[string]read {
	ctx, named := s.Context(), client.Ref{Namespace: s.namespace, Name: ref.Name}
	capture := func(selection v1alpha1.Select) read {
		return func() (int, error) {
			captured, err := s.client().Capture(ctx, s.namespace, viewOf(ref, selection))
			return len(captured.Entries), err
		}
	}
	captureAll, search := capture(v1alpha1.Select{All: true}), capture(v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: marker}})
	if ref.Kind == v1alpha1.KindMemories {
		m := s.memories()
		return map[string]read{
			"Snapshot": func() (int, error) { all, err := m.Snapshot(ctx); return len(all.Items), err },
			"Values":   func() (int, error) { return countOf(m.Values(ctx)) },
			"ReadKey":  func() (int, error) { item, err := m.ReadKey(ctx, "key-1"); return wholeIf(item.Key == "key-1", err) },
			"Receipt":  func() (int, error) { _, found, err := m.Receipt(ctx, firstWrite); return wholeIf(found, err) },
			"Watch":    func() (int, error) { event, err := firstOf(m.Watch(ctx)); return len(event.Items), err },
			"Capture":  captureAll,
			"Search":   search,
			"Export":   func() (int, error) { _, err := m.Export(ctx, io.Discard); return 0, err },
			"Verify":   func() (int, error) { _, err := m.Verify(ctx); return 0, err },
		}
	}
	t, err := client.OpenTranscript(ctx, s.client(), named)
	s.must(err)
	all, err := t.Snapshot(ctx)
	s.must(err)
	return map[string]read{
		"Messages": func() (int, error) { return countOf(all.Messages(ctx)) },
		"Get":      func() (int, error) { m, err := t.Get(ctx, 1); return wholeIf(m.Ref.Index == 1, err) },
		"Last": func() (int, error) {
			m, err := t.Last(ctx, v1alpha1.RoleUser)
			return wholeIf(m.Ref.Index == archived-1, err)
		},
		"Receipt": func() (int, error) { _, found, err := t.Receipt(ctx, firstWrite); return wholeIf(found, err) },
		"Capture": captureAll,
		"Search":  search,
		"Export":  func() (int, error) { _, err := t.Export(ctx, io.Discard); return 0, err },
		"Verify":  func() (int, error) { _, err := t.Verify(ctx); return 0, err },
	}
}

func TestEveryReadIsWholeOrNamesTheDamagedPage(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"missing", "altered"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.archive()
			for _, ref := range []storage.Ref{s.alice, s.chat} {
				refused := map[string]bool{}
				for page, err := range s.store.Snapshot(s.head(ref)).Archive().Pages(t.Context()) {
					s.must(err)
					repair := s.damage(page, how)
					for name, read := range s.readsOf(ref) {
						count, err := read()
						corrupt := errors.Is(err, client.ErrCorrupt) && strings.Contains(err.Error(), page)
						if refused[name] = refused[name] || corrupt; !corrupt && (err != nil || count != archived) {
							t.Errorf("%s of %s without %s: %d entries and %v", name, ref.Name, page, count, err)
						}
					}
					repair()
				}
				for name := range s.readsOf(ref) {
					if !refused[name] {
						t.Errorf("%s of %s never met the damage", name, ref.Name)
					}
				}
			}
		})
	}
}

// awaitView waits for the readiness and the number of entries of the View all, and returns its condition's message.
func (s *site) awaitView(ready metav1.ConditionStatus, entries int) (message string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		var view v1alpha1.View
		s.must(env.Client.Get(s.Context(), types.NamespacedName{Namespace: s.namespace, Name: "all"}, &view))
		if c := meta.FindStatusCondition(view.Status.Conditions, v1alpha1.ConditionReady); c != nil && c.Status == ready && len(view.Status.Entries) == entries {
			message = c.Message
			return nil
		}
		return fmt.Errorf("the View has %d entries and the conditions %v", len(view.Status.Entries), view.Status.Conditions)
	})
	return message
}

func TestTheManagerNamesADamagedPageAndResumesOnceItIsBack(t *testing.T) {
	testenv.Slow(t)
	type damaged struct {
		*site
		page   string
		repair func()
	}
	sites := map[string]*damaged{"missing": {site: newSite(t)}, "altered": {site: newSite(t)}}
	for _, s := range sites {
		s.archive()
		s.page = s.head(s.alice).GetState().Root
	}
	// A running manager would rightly answer from the intact copy in its cache.
	env.StopManager(t)
	for how, s := range sites {
		s.repair = s.damage(s.page, how)
	}
	env.StartManager(t)
	for _, s := range sites {
		s.awaitEvents("Ready Corrupt")
	}
	// A restart is no transition, and must add no Event.
	env.StopManager(t)
	env.StartManager(t)

	for _, s := range sites {
		s.wantRefusal(s.try(s.alice, deleting("key-1")), v1alpha1.ReasonCorrupt, s.page)
		s.wantRefusal(s.try(s.alice, archivedItems()), v1alpha1.ReasonCorrupt, s.page)
		view := &v1alpha1.View{ObjectMeta: s.named("all"), Spec: viewOf(s.alice, v1alpha1.Select{All: true})}
		inline := view.DeepCopy()
		inline.Spec.Mode = "Inline"
		s.wantRefusal(storage.Refused(env.Client.Create(t.Context(), inline, ctrlclient.DryRunAll)), v1alpha1.ReasonCorrupt, s.page)
		s.must(env.Client.Create(t.Context(), view))
		s.command("patient", deleting("key-1"))
		for what, message := range map[string]string{
			"command": s.awaitCommand("patient", "Corrupt"),
			"View":    s.awaitView(metav1.ConditionFalse, 0),
			"head":    s.await(s.alice, v1alpha1.ConditionStalled, "Corrupt"),
		} {
			if !strings.Contains(message, s.page) {
				t.Errorf("the %s says %q, which does not name %s", what, message, s.page)
			}
		}
		s.repair()
	}
	for _, s := range sites {
		s.awaitCommand("patient", "Committed")
		s.await(s.alice, v1alpha1.ConditionReady, "Serving")
		s.wantItems(archived - 1)
		s.awaitView(metav1.ConditionTrue, archived-1)
		s.awaitEvents("Ready Corrupt", "Ready Serving")
	}
}
