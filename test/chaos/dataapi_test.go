package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// dataAPIUser has no way in but the data API.
const dataAPIUser = "data-api-only"

// clientRoles returns one client that patches, one that calls the data API through kube-apiserver, and one that calls
// it on both replicas at once. Only patches can be sabotaged, so then all three patch.
func (w *workload) clientRoles(t *testing.T, seed int, sabotage sabotage) []clientRole {
	roles := make([]clientRole, 3)
	for i := range roles {
		roles[i] = clientRole{Kubeconfig: w.cluster.Kubeconfig, Namespace: w.namespace, Seed: seed, Number: i, Sabotage: sabotage, Large: w.large}
	}
	if sabotage != "" {
		return roles
	}
	everyRoute := rbacv1.PolicyRule{APIGroups: []string{"data.mnemo.dev"}, Resources: []string{"*"}, Verbs: []string{"*"}}
	roles[1].DataAPI, roles[1].Kubeconfig = true, filepath.Join(t.TempDir(), "kubeconfig")
	check(t, controlplane.WriteKubeconfig(roles[1].Kubeconfig, w.cluster.User(t, w.namespace, dataAPIUser, everyRoute), ""))

	proxy := &frontProxy{Replicas: w.cluster.replicas, Authority: filepath.Join(w.cluster.Manager.Options.CertDir, "ca.crt")}
	proxy.Certificate, proxy.Key = w.cluster.FrontProxyCredentials()
	roles[2].DataAPI, roles[2].FrontProxy = true, proxy
	return roles
}

// A frontProxy stands in for further API servers. One kube-apiserver keeps one connection, and so uses one replica.
type frontProxy struct {
	Replicas                    []string
	Authority, Certificate, Key string
}

func userOfReplica(number int) string { return fmt.Sprintf("through-replica-%d", number) }

// wrapper sends each call of the data API to the next replica, under a user name that tells which.
func (p *frontProxy) wrapper() (func(http.RoundTripper) http.RoundTripper, error) {
	toReplicas, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: p.Authority, CertFile: p.Certificate, KeyFile: p.Key}})
	var calls atomic.Int64
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if !strings.HasPrefix(r.URL.Path, storage.DataAPI) {
				return next.RoundTrip(r)
			}
			number := int(calls.Add(1)) % len(p.Replicas)
			r = r.Clone(r.Context())
			r.URL.Host, r.Host, r.GetBody = p.Replicas[number], "", nil
			r.Header.Set("X-Remote-User", userOfReplica(number))
			r.Header.Set("X-Remote-Group", "system:masters")
			return toReplicas.RoundTrip(r)
		})
	}, err
}

// checkEveryWayCommitted keeps a run from passing because one of the ways in did nothing.
func (o outcome) checkEveryWayCommitted(t *testing.T) {
	commits := map[string]int{}
	for _, record := range slices.Concat(o.records...) {
		commits[record.User]++
	}
	t.Logf("commits by user: %v", commits)
	for _, user := range []string{"admin", dataAPIUser, userOfReplica(0), userOfReplica(1)} {
		if commits[user] == 0 {
			t.Errorf("%s made no commit", user)
		}
	}
}

// followLog is Watch by the data API's feed, which it resumes whenever that ends.
func followLog(ctx context.Context, api rest.Interface, ref client.Ref) func(func(client.Event, error) bool) {
	entity := storage.Ref{Kind: v1alpha1.KindMemories, Namespace: ref.Namespace, Name: ref.Name}
	return func(yield func(client.Event, error) bool) {
		for lastID := ""; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			body, err := entity.InDataAPI(api.Get(), "log").SetHeader("Last-Event-ID", lastID).Stream(ctx)
			if err != nil {
				continue
			}
			for sent := range testenv.ServerSentEvents(body) {
				if sent.Name == "error" {
					break
				}
				var event client.Event
				err := json.Unmarshal([]byte(sent.Data), &event)
				if lastID = sent.ID; !yield(event, err) {
					_ = body.Close()
					return
				}
			}
			_ = body.Close()
		}
	}
}
