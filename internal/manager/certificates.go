package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"path/filepath"
	"sync/atomic"

	"github.com/google/renameio/v2"
	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/internal/dataapi"
)

// The names that config/ gives to what the certificates concern.
const (
	certificateSecret    = "mnemo-webhook-certificate"
	webhookConfiguration = "mnemo"
	webhookService       = "mnemo-webhook"
	metricsService       = "mnemo-metrics"
)

// certificates serves the certificate that the rotator keeps in a Secret. It watches the Secret
// itself because the kubelet takes a minute or more to update a mounted one.
type certificates struct {
	secret  types.NamespacedName
	dir     string
	current atomic.Pointer[tls.Certificate]
	watch   toolscache.Controller
}

// serve makes a server use the current certificate.
func (c *certificates) serve(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if certificate := c.current.Load(); certificate != nil {
			return certificate, nil
		}
		return nil, errors.New("the certificate has not been issued yet")
	}
}

// addTo runs the rotator in every replica; the Secret's resourceVersion settles whose certificate counts.
func (c *certificates) addTo(mgr ctrl.Manager) error {
	domain := "." + c.secret.Namespace + ".svc"
	trusted := make(chan struct{})
	err := rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey:      c.secret,
		CertDir:        c.dir,
		CAName:         "mnemo-authority",
		CAOrganization: "Mnemo",
		DNSName:        webhookService + domain,
		ExtraDNSNames:  []string{metricsService + domain},
		IsReady:        trusted,
		FieldOwner:     "mnemo-manager",
		Webhooks: []rotator.WebhookInfo{
			{Name: webhookConfiguration, Type: rotator.Mutating},
			{Name: webhookConfiguration, Type: rotator.Validating},
			{Name: dataapi.APIService, Type: rotator.APIService},
		},
	})
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	load := func(object any) {
		if err := c.load(object.(*corev1.Secret)); err != nil {
			mgr.GetLogger().Error(err, "Cannot use the webhook's certificate", "secret", c.secret)
		}
	}
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: load, UpdateFunc: func(_, object any) { load(object) }}
	_, c.watch = toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "secrets",
			c.secret.Namespace, fields.OneTermEqualSelector("metadata.name", c.secret.Name)),
		ObjectType: &corev1.Secret{},
		Handler:    handler,
	})
	return errors.Join(mgr.Add(c), mgr.AddReadyzCheck("certificate", func(*http.Request) error {
		select {
		case <-trusted:
			return nil
		default:
			return errors.New("the webhook configurations do not trust the certificate yet")
		}
	}))
}

func (c *certificates) load(secret *corev1.Secret) error {
	certPEM, keyPEM := secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
	if len(certPEM) == 0 {
		return nil // The rotator is about to fill it.
	}
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return err
	}
	c.current.Store(&certificate)
	// The rotator takes this file as the sign that the certificate has arrived.
	return renameio.WriteFile(filepath.Join(c.dir, corev1.TLSCertKey), certPEM, 0o600)
}

// Start follows the Secret until the context ends.
func (c *certificates) Start(ctx context.Context) error {
	c.watch.RunWithContext(ctx)
	return nil
}

// NeedLeaderElection is false because every replica serves the webhook.
func (*certificates) NeedLeaderElection() bool { return false }
