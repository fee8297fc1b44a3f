package testenv

import (
	"bufio"
	"io"
	"iter"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A ServerSentEvent is one event of a feed.
type ServerSentEvent struct{ Name, ID, Data string }

// ServerSentEvents yields the whole events of a feed's body, until that ends.
func ServerSentEvents(body io.Reader) iter.Seq[ServerSentEvent] {
	return func(yield func(ServerSentEvent) bool) {
		var event ServerSentEvent
		for lines := bufio.NewReader(body); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			switch field, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
			case field == "event":
				event.Name = text
			case field == "id":
				event.ID = text
			case field == "data":
				event.Data = text
			case line == "\n" && event.Data != "":
				if !yield(event) {
					return
				}
				event = ServerSentEvent{}
			}
		}
	}
}

// ServiceAccount creates a service account. It returns its user name, and a configuration with only its token.
func (e *Env) ServiceAccount(t testing.TB, namespace, name string) (string, *rest.Config) {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := e.Client.Create(t.Context(), account); err != nil {
		t.Fatal(err)
	}
	var request authenticationv1.TokenRequest
	if err := e.Client.SubResource("token").Create(t.Context(), account, &request); err != nil {
		t.Fatal(err)
	}
	config := rest.AnonymousClientConfig(e.Config())
	config.BearerToken = request.Status.Token
	return "system:serviceaccount:" + namespace + ":" + name, config
}
