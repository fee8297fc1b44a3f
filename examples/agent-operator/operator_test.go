package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	operatorUser = "agent-operator"
	patience     = time.Minute
)

var (
	env  *mnemotest.Env
	kube client.Client
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	if encoded := os.Getenv(operatorVariable); encoded != "" {
		log.Fatal(runOperator(encoded))
	}
	var err error
	if env, err = mnemotest.New(context.Background()); err != nil {
		log.Fatal(err)
	}
	if err = setUp(); err == nil {
		m.Run()
	}
	if err = errors.Join(err, env.Stop()); err != nil {
		log.Fatal(err)
	}
}

func setUp() (err error) {
	if _, err := envtest.InstallCRDs(env.Config(), envtest.CRDInstallOptions{Paths: []string{"config/crd.yaml"}}); err != nil {
		return err
	}
	scheme := addTurns(runtime.NewScheme())
	if err := rbacv1.AddToScheme(scheme); err != nil {
		return err
	}
	kube, err = client.New(env.Config(), client.Options{Scheme: scheme})
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newAgent returns the name of an agent in a namespace where the operator has its role.
func newAgent(t *testing.T) mnemo.Ref {
	t.Helper()
	manifest, err := os.ReadFile("config/role.yaml")
	must(t, err)
	var role rbacv1.Role
	must(t, yaml.UnmarshalStrict(manifest, &role))
	role.Namespace = env.Namespace(t)
	must(t, kube.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: role.ObjectMeta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operatorUser}},
	}))
	must(t, kube.Create(t.Context(), &role))
	return mnemo.Ref{Namespace: role.Namespace, Name: "concierge"}
}

func createTurn(t *testing.T, agent mnemo.Ref, prompt string) *Turn {
	t.Helper()
	turn := &Turn{ObjectMeta: metav1.ObjectMeta{Namespace: agent.Namespace, GenerateName: "turn-"}, Spec: TurnSpec{Agent: agent.Name, Prompt: prompt}}
	must(t, kube.Create(t.Context(), turn))
	return turn
}

func waitForEnd(t *testing.T, turn *Turn) metav1.Condition {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err := kube.Get(ctx, client.ObjectKeyFromObject(turn), turn)
		return len(turn.Status.Conditions) > 0, err
	}))
	return *meta.FindStatusCondition(turn.Status.Conditions, conditionReady)
}

// stepsOfATurn are those of the first turn in a long conversation.
var stepsOfATurn = []string{
	"POST",  // create the Memories
	"PUT",   // store the ids
	"PATCH", // append the prompt
	"answer", "PATCH",
	"learn", "PATCH",
	"summarize", "PATCH",
	"PATCH", // start a segment
	"PUT",   // report
}

func TestATurnKilledAfterAnyStepEndsWithEverythingStoredOnce(t *testing.T) {
	for killAfter := 1; killAfter <= len(stepsOfATurn); killAfter++ {
		t.Run(fmt.Sprintf("%d %s", killAfter, stepsOfATurn[killAfter-1]), func(t *testing.T) {
			t.Parallel()
			ctx, ref := t.Context(), newAgent(t)
			chat := longConversation(t, ref)
			turn := createTurn(t, ref, "hello")

			killed := startOperator(t, ref.Namespace, int64(killAfter))
			select {
			case <-killed.exited:
			case <-time.After(patience):
			}
			if got := strings.Fields(killed.stop()); !slices.Equal(got, stepsOfATurn[:killAfter]) {
				t.Fatalf("the first process made the steps %q", got)
			}
			restarted := startOperator(t, ref.Namespace, 0)
			if ready := waitForEnd(t, turn); ready.Status != metav1.ConditionTrue {
				t.Fatalf("the turn failed: %s", ready.Message)
			}
			again := strings.Fields(restarted.stop())
			for i, step := range stepsOfATurn[:killAfter-1] {
				if step == strings.ToLower(step) && slices.Contains(again, step) {
					t.Errorf("the model was asked to %s again, although step %d had stored that", step, i+2)
				}
			}

			active, err := chat.ActiveSegment(ctx)
			must(t, err)
			messages, err := active.Collect(ctx)
			must(t, err)
			if len(messages) != 4 || messages[0].Ref.Index != 6 || messages[2].Text != "hello" || messages[3].Ref != turn.Status.Answer {
				t.Fatalf("the answer is %+v, and the active segment %+v", turn.Status.Answer, messages)
			}
			known := snapshot(t, ref)
			if len(known.Items) != 2 || known.Basis.Sequence != 2 ||
				!strings.HasPrefix(known.Items[0].Content, "learned from "+messages[3].Text) ||
				!strings.HasPrefix(known.Items[1].Content, "summary of 6") {
				t.Fatalf("after the answer %q the memories are %+v", messages[3].Text, known)
			}
		})
	}
}

func TestARefusedTurnEndsAndSaysWhy(t *testing.T) {
	t.Parallel()
	ref := newAgent(t)
	blank, orphan := createTurn(t, ref, " "), createTurn(t, ref, "hello")
	orphan.Status.MemoriesID = "0193a000-0000-7000-8000-000000000000"
	must(t, kube.Status().Update(t.Context(), orphan))
	startOperator(t, ref.Namespace, 0)
	for _, turn := range []*Turn{blank, orphan} {
		if ready := waitForEnd(t, turn); ready.Status != metav1.ConditionFalse || ready.Message == "" {
			t.Errorf("the turn %q ended with %+v", turn.Spec.Prompt, ready)
		}
	}
	if known := snapshot(t, ref); len(known.Items) > 0 {
		t.Errorf("the memories are %+v", known)
	}
}
