package e2e_test

import (
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

func TestAPublishedCaptureMarksWhatWasErased(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: A}, {key: b, content: B}]"), viewOf("once", `mode: Once, sources: [`+allFacts+`]`))
	w.awaitView("once", "Captured")
	w.Apply(aliceWith("items: [{key: b, content: B}]"))
	w.awaitView("once", v1alpha1.ReasonErased)

	published, err := w.openView(w.client, "once").Published(t.Context())
	w.must(err)
	w.wantStrings(capturedContents(published), "", "B")
	w.wantStrings([]string{published.Text()}, "[erased]\n\nB")
	if first := published.Entries[0]; !first.Erased || first.Key != "a" || published.Entries[1].Erased {
		t.Errorf("the entries are %+v, want only a to be erased", published.Entries)
	}
}
