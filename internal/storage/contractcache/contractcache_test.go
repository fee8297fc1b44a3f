package contractcache

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

func TestLargeContractsDoNotAllStayCompiled(t *testing.T) {
	c := New(nil, nil)
	const count = 8
	for i := range count {
		object := &v1alpha1.ContentContract{Spec: v1alpha1.ContentContractSpec{
			Key: "large", Version: 1, Schema: []byte(`{"pattern":"` + strings.Repeat("a{1000}", 120) + `"}`),
		}}
		object.UID = types.UID(fmt.Sprint(i))
		if _, err := c.Compile(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	c.compiled.CleanUp()
	if kept := c.compiled.EstimatedSize(); kept == 0 || kept == count {
		t.Errorf("%d of %d contracts are kept", kept, count)
	}
}

func TestANamespaceWaitsOnlyForItsOwnChecks(t *testing.T) {
	c := New(nil, nil)
	c.checking = newTurns(2)
	synctest.Test(t, func(t *testing.T) {
		await := func(namespace string) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return c.AwaitTurn(ctx, namespace)
		}
		var ends []func()
		for _, namespace := range []string{"busy", "busy", "other"} {
			end, err := await(namespace)
			if err != nil {
				t.Fatal(err)
			}
			ends = append(ends, end)
		}
		if _, err := await("busy"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a third check gave %v", err)
		}
		time.AfterFunc(time.Millisecond, ends[0])
		end, err := await("busy")
		if err != nil {
			t.Fatalf("a turn that ended was not passed on: %v", err)
		}
		for _, end := range append(ends[1:], end) {
			end()
		}
	})
	if left := len(c.checking.byNamespace); left > 0 {
		t.Errorf("%d idle namespaces are remembered", left)
	}
}
