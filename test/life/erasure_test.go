package life

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	erasureDeadline = 10 * time.Second
	// topic stands beside the marker, so that a View can search without having the marker in its spec.
	topic = "allergy"
)

// A holder is an entity that has the marker once.
type holder struct {
	kind  v1alpha1.EntityKind
	name  string
	erase func() error
}

// holders makes an entity for each way to erase, with the marker in the middle of so many items or messages.
func (s site) holders(count int) []holder {
	ctx, middle := s.Context(), int64(count/2)
	var changes []client.Change[any]
	var messages []client.Message
	for i := range count {
		changes, messages = append(changes, putting(fmt.Sprint(i), filler)), append(messages, saying(filler))
	}
	changes[middle].Value.Content, changes[middle].Reason = topic+" "+marker, marker
	messages[middle].Content, messages[middle].Metadata = topic+" "+marker, `"`+marker+`"`
	m, redacted, retracted := s.memories(fmt.Sprint("expired-", count)), s.transcript(fmt.Sprint("redacted-", count)), s.transcript(fmt.Sprint("retracted-", count))
	must(s.T, errors.Join(errorOf(m.Apply(ctx, changes)), errorOf(redacted.Append(ctx, messages)), errorOf(retracted.Append(ctx, messages))))
	changes[middle].TTL = new(time.Second)
	return []holder{
		{v1alpha1.KindMemories, m.Ref().Name, func() error { return errorOf(m.Apply(ctx, changes[middle:middle+1])) }},
		{v1alpha1.KindTranscript, redacted.Ref().Name, func() error { return errorOf(redacted.Redact(ctx, []client.Redaction{{Index: middle}})) }},
		{v1alpha1.KindTranscript, retracted.Ref().Name, func() error { return errorOf(retracted.Retract(ctx, middle)) }},
	}
}

// show stores a Once and a Live View that search the holders, and waits until both have the marker from each.
func (s site) show(holders []holder) {
	var sources []v1alpha1.ViewSource
	for _, h := range holders {
		source := v1alpha1.ViewSource{Name: h.name, Select: &v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: topic}}}
		if target := (&v1alpha1.SourceReference{Name: h.name}); h.kind == v1alpha1.KindMemories {
			source.Memories = target
		} else {
			source.Transcript = target
		}
		sources = append(sources, source)
	}
	for name, mode := range map[string]v1alpha1.ViewMode{"once": v1alpha1.ViewOnce, "live": v1alpha1.ViewLive} {
		v, err := client.EnsureView(s.Context(), s.client, s.ref(name), v1alpha1.ViewSpec{Mode: mode, Sources: sources})
		must(s.T, err)
		testenv.Eventually(s, func() error {
			published, err := v.Published(s.Context())
			if err == nil && strings.Count(published.Text(), marker) != len(holders) {
				err = fmt.Errorf("the View %s has %.500q", name, published.Text())
			}
			return err
		})
	}
}

// found counts the holders in which a search, with an index that it keeps, finds something.
func (s site) found(holders []holder) (count int) {
	for _, h := range holders {
		hits, err := s.client.Search(s.Context(), h.kind, s.ref(h.name), client.Query{Text: marker})
		must(s.T, err)
		count += min(len(hits.Entries), 1)
	}
	return count
}

func TestErasedTextIsNowhereWithinTenSeconds(t *testing.T) {
	testenv.Slow(t)
	for name, last := range map[string]string{
		"undisturbed":                        "",
		"killed before a fold":               "POST .*/records$",
		"killed in mid-fold":                 "POST .*/pages$",
		"killed after a fold or an expiry":   "PATCH .*/(memories|transcripts)/[^/]*$",
		"killed in mid-sweep":                "DELETE .*/pages/",
		"killed while it erases from a View": "(PUT|PATCH) .*/views/once",
	} {
		t.Run(name, func(t *testing.T) {
			m, s := startManager(t), newSite(t)
			deep := s.holders(1000)
			for _, h := range deep {
				env.Fold(t, h.kind, s.namespace, h.name)
			}
			holders := slices.Concat(deep, s.holders(3)) // these stay in the journal
			if s.show(holders); s.found(holders) != len(holders) {
				t.Fatal("a search does not find the marker")
			}
			if last != "" {
				fmt.Fprintln(m.input, strings.Replace(last, ".*", ".*"+s.namespace, 1))
				m.AwaitLine(t, "armed")
			}
			since := time.Now()
			for _, h := range holders {
				must(t, h.erase())
			}
			if last != "" {
				m.AwaitLine(t, "stuck")
				must(t, m.Kill())
				_ = m.Exit(t) // which reports the kill
				since = time.Now()
				startManager(t)
			}
			testenv.Within(t, erasureDeadline-time.Since(since), func() error {
				if count := s.found(holders); count > 0 {
					return fmt.Errorf("%d searches find the marker", count)
				}
				return s.checkGone()
			})
			t.Logf("gone after %s", time.Since(since).Round(100*time.Millisecond))
		})
	}
}
