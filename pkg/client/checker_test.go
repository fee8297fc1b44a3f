package client_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var underNotes = v1alpha1.MemoriesSpec{ContentContract: &v1alpha1.ContractReference{Key: "notes", Version: 1}}

func TestACheckerRefusesWhatAWriteWouldAndSendsNothing(t *testing.T) {
	t.Parallel()
	ctx, s, p := t.Context(), newSite(t), startFaultyProxy(t)
	s.contract("self.content != 'coffee'")
	spec := underNotes
	spec.Items = []v1alpha1.DeclaredItem{{Key: "style", Value: v1alpha1.Value{Content: "Short."}}}
	m := s.memories("alice", spec)
	declared := try(m.ReadKey(ctx, "style")).must(t)
	window, closeWindow := p.client.Window("turn")
	check := try(memoriesAt(t, window, m.Ref()).Checker(ctx)).must(t)
	reads := p.reads.Load()

	if cost := try(check(rawNote("tea", ""))).must(t); cost <= 0 || cost > 0.01 {
		t.Errorf("a simple rule costs %v of a write", cost)
	}
	try(check(byKey(client.Delete, "other", "")[0])).must(t)
	for _, c := range []struct {
		change rawChange
		want   error
	}{
		{rawNote("coffee", ""), client.ErrContractViolation},
		{rawNote(" ", ""), client.ErrInvalid},
		{rawNote("tea", "{"), client.ErrInvalid},
		{byKey(client.Update, "style", "Long.")[0], client.ErrDeclared},
		{rawChange{Action: client.Delete, ID: declared.ID}, client.ErrDeclared},
	} {
		try(check(c.change)).fails(t, c.want)
		try(m.Apply(ctx, []rawChange{c.change})).fails(t, c.want)
	}
	wantEqual(t, p.reads.Load()+p.patches.Load(), reads)
	closeWindow()
	try(check(rawNote("tea", ""))).fails(t, client.ErrClosed)
}

func TestACheckerNeedsTheContractThatWasPinned(t *testing.T) {
	t.Parallel()
	s, other, empty := newSite(t), newSite(t), newSite(t)
	s.contract("self.content != 'coffee'")
	other.contract("self.content != 'tea'")
	ref := s.memories("alice", underNotes).Ref()
	for namespace, want := range map[string]error{other.namespace: client.ErrContractViolation, empty.namespace: client.ErrTargetNotFound} {
		c := s.intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			r.URL.Path = strings.Replace(r.URL.Path, s.namespace+"/contentcontracts/", namespace+"/contentcontracts/", 1)
			return next.RoundTrip(r)
		})
		try(memoriesAt(t, c, ref).Checker(t.Context())).fails(t, want)
	}
}
