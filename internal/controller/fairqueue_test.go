package controller

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
)

func TestNamespacesTakeTurnsInAFairQueue(t *testing.T) {
	q := newFairQueue("", 1, clock.RealClock{})
	defer q.ShutDown()
	add := func(names string) {
		for name := range strings.FieldsSeq(names) {
			q.Add(ctrl.Request{NamespacedName: types.NamespacedName{Namespace: name[:1], Name: name}})
		}
	}
	drain := func(want string) {
		t.Helper()
		var got []string
		for q.Len() > 0 {
			request, _ := q.Get()
			got = append(got, request.Name)
			q.Done(request)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the order is %v, want %s", got, want)
		}
	}

	add("a1 a2 a1 a3 a2 b1 b2")
	drain("a1 b1 a2 b2 a3")

	add("a1 a2")
	stuck, _ := q.Get()
	add("a1 b1 b2")
	drain("b1 b2")
	q.Done(stuck)
	drain("a2 a1")
}
