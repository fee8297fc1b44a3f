package load

import (
	"context"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// input is a costly request. Any answer to it will do, a refusal included.
type input struct {
	name string
	// callers is how many send it at a time.
	callers int
	// once means that each caller sends it once, since what it stores goes on working.
	once bool
	send func(context.Context) error
}

const growing = "self.content.replace('', self.content) != ''"

func filtering(name, where string) v1alpha1.ViewSpec {
	return selecting(name, 1, v1alpha1.Select{Where: where})
}

// costlyInputs stores what the inputs need in the tenant's namespace, and returns them.
func (c cluster) costlyInputs(t *testing.T, n tenant) []input {
	t.Helper()
	n.fill(t, "one", 1, prose(35_000))
	n.fill(t, "letters", 1, strings.Repeat("a", 200_000))
	n.fill(t, "medium", 300, prose(12_000))
	n.fill(t, "wide", 1000, prose(50_000))
	n.fill(t, "many", 120_000, "valve")

	var inputs []input
	for _, v := range []struct {
		name         string
		inline, live int
		spec         v1alpha1.ViewSpec
	}{
		{"a growing replace", 1, 1, filtering("one", growing)},
		{"a costly match", 1, 8, filtering("letters", "self.content.matches('"+strings.Repeat("[a-z]{1000}", 12)+"0')")},
		{"a filter that matches nothing", 64, 0, matchingNothing},
		{"32 searches", 1, 1, manySearches},
		{"a search within a large last", 1, 1, searchingAll},
		{"an ordinary filter", 1, 1, filtering("medium", "self.content.lowerAscii().contains('x')")},
		{"the last of many", 1, 1, selecting("many", 1, v1alpha1.Select{Last: new(int32(10))})},
	} {
		for mode, callers := range map[v1alpha1.ViewMode]int{v1alpha1.ViewInline: v.inline, v1alpha1.ViewLive: v.live} {
			send := func(ctx context.Context) error {
				_, err := n.createView(ctx, mode, v.spec)
				return err
			}
			if callers > 0 {
				inputs = append(inputs, input{fmt.Sprintf("%s, %s", v.name, mode), callers, mode == v1alpha1.ViewLive, send})
			}
		}
	}

	sixty := func(schema string) string { return `{"anyOf":[` + strings.Repeat(schema+",", 59) + schema + `]}` }
	branching := `{"$defs":{"a":` + sixty(`{"type":"string"}`) + `},"properties":{"metadata":{"items":` + sixty(`{"$ref":"#/$defs/a"}`) + `}}}`
	pattern := `{"properties":{"content":{"pattern":"` + strings.Repeat("[a-z]{1000}", 4) + `0"}}}`
	numbers := v1alpha1.JSON("[" + strings.Repeat("1,", 2999) + "1]")
	return append(inputs,
		c.checkedBy(t, n, v1alpha1.ContentContractSpec{Key: "rule", Rules: []v1alpha1.ContractRule{{Rule: growing}}},
			v1alpha1.Value{Content: prose(35_000)}),
		c.checkedBy(t, n, v1alpha1.ContentContractSpec{Key: "branching", Schema: v1alpha1.JSON(branching)},
			v1alpha1.Value{Content: "x", Metadata: numbers}),
		c.checkedBy(t, n, v1alpha1.ContentContractSpec{Key: "pattern", Schema: v1alpha1.JSON(pattern)},
			v1alpha1.Value{Content: strings.Repeat("a", 500_000)}),
	)
}

// checkedBy is the write of a value under a contract, or if the contract itself is refused, its creation.
func (c cluster) checkedBy(t *testing.T, n tenant, spec v1alpha1.ContentContractSpec, v v1alpha1.Value) input {
	t.Helper()
	spec.Version = 1
	create := func(ctx context.Context) error {
		return c.Client.Create(ctx, &v1alpha1.ContentContract{
			ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: spec.Key + "-v1"}, Spec: spec,
		})
	}
	err := create(t.Context())
	if apierrors.IsBadRequest(err) {
		return input{name: "the contract " + spec.Key, callers: 1, send: create}
	}
	must(t, err)
	_, err = mnemo.EnsureMemories[any](t.Context(), n.client, n.ref(spec.Key), v1alpha1.MemoriesSpec{
		ContentContract: &v1alpha1.ContractReference{Key: spec.Key, Version: 1},
	})
	must(t, err)
	return input{name: "a write under the contract " + spec.Key, callers: 1, send: func(ctx context.Context) error {
		return n.write(ctx, spec.Key, creating("", v))
	}}
}
