package client_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// populate leaves a user's text in every kind of object. Only the entities have the user's label.
func populate(t *testing.T, c *client.Client, namespace, user string) {
	ctx, text, ref := t.Context(), "text of "+user, client.Ref{Namespace: namespace, Name: user}
	labelled, recorder := c.WithLabels(map[string]string{"user": user}), c.Recorder(namespace, nil)
	m := memoriesAt(t, labelled, ref)
	transcriptAt(t, labelled, ref)
	turn := try(recorder.Add(ctx, "batch", client.Step{Name: user + "-turn", Title: text})).must(t)
	try(recorder.Add(ctx, turn.Name, client.Step{Name: user + "-call", Title: text})).must(t)
	try(m.Apply(ctx, creating(text), client.WithOrigin(client.Origin{Parent: turn.Name}))).must(t)
	foldMemories(t, ref)
	source := v1alpha1.ViewSource{Name: "s", Memories: &v1alpha1.SourceReference{Name: user}, Select: &v1alpha1.Select{All: true}}
	v := try(client.EnsureView(ctx, c, ref, v1alpha1.ViewSpec{Mode: v1alpha1.ViewOnce, Sources: []v1alpha1.ViewSource{source}})).must(t)
	testenv.Eventually(t, func() error { return try(v.Published(ctx)).err })
	wantEqual(t, env.Client.Create(ctx, &v1alpha1.TranscriptAppend{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: user},
		Spec:       v1alpha1.TranscriptAppendSpec{Transcript: user, Messages: saying(text)},
	}), nil)
}

func TestForgetReturnsOnceOneUsersTextIsGoneAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	ctx, c, namespace := t.Context(), clientOf(t, env.Config()), env.Namespace(t)
	try(c.Recorder(namespace, nil).Root(ctx, client.Step{Name: "batch"})).must(t)
	populate(t, c, namespace, "zoe")
	populate(t, c, namespace, "bob")
	try(c.PlanForget(ctx, namespace, " ")).fails(t, client.ErrInvalid)

	plan := try(c.PlanForget(ctx, namespace, "user=zoe")).must(t)
	var names []string
	for _, o := range plan.Objects {
		names = append(names, o.Kind+"/"+o.Name)
	}
	wantEqual(t, fmt.Sprint(names), "[TranscriptAppend/zoe View/zoe Record/zoe-call Record/zoe-turn Memories/zoe Transcript/zoe]")
	wantEqual(t, c.Forget(ctx, plan), nil)
	left := env.Kubectl(t, namespace).Run("get", "mnemo", "-o", "json")
	if strings.Contains(left, "zoe") || strings.Count(left, "text of bob") < 6 {
		t.Errorf("left are %s", left)
	}

	// A plan that is run again spares a namesake.
	namesake := memoriesAt(t, c, client.Ref{Namespace: namespace, Name: "zoe"})
	wantEqual(t, c.Forget(ctx, plan), nil)
	wantContents(t, namesake)
}

func TestProtectionStopsADeleteAndAWholeForget(t *testing.T) {
	t.Parallel()
	ctx, c, ref := t.Context(), clientOf(t, env.Config()).WithLabels(map[string]string{"user": "zoe"}), freshRef(t)
	try(client.EnsureTranscript(ctx, c, ref, v1alpha1.TranscriptSpec{Settings: v1alpha1.Settings{DeletionProtection: true}})).must(t)
	m := memoriesAt(t, c, ref)
	try(c.PlanForget(ctx, ref.Namespace, "user=zoe")).fails(t, client.ErrForbidden)
	wantError(t, c.Delete(ctx, v1alpha1.KindTranscript, ref), client.ErrForbidden)

	wantEqual(t, c.Delete(ctx, v1alpha1.KindMemories, m.Ref()), nil)
	wantError(t, c.Delete(ctx, v1alpha1.KindMemories, ref), client.ErrNotFound)
	memoriesAt(t, c, ref)
	wantError(t, c.Delete(ctx, v1alpha1.KindMemories, m.Ref()), client.ErrBasisConflict)
}
