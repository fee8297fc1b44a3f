package install

import (
	"encoding/base64"
	"net"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const serviceName = "mnemo-webhook"

// ServiceHost must be in the manager's certificate, since the API server reaches an aggregated API under no other name.
const ServiceHost = serviceName + ".mnemo-system.svc"

// Webhook says where the API server reaches the manager.
type Webhook struct {
	// Address is a host:port.
	Address string
	// CA is the PEM certificate that signed the manager's.
	CA []byte
}

// redirect makes an object that leads to the manager's Pods lead to its address instead.
func (w Webhook) redirect(object *unstructured.Unstructured) error {
	host, portText, err := net.SplitHostPort(w.Address)
	if err != nil {
		return err
	}
	port, err := strconv.ParseInt(portText, 10, 32)
	if err != nil {
		return err
	}
	caBundle := base64.StdEncoding.EncodeToString(w.CA)
	switch object.GetKind() {
	case "Service":
		object.Object["spec"] = map[string]any{"type": "ExternalName", "externalName": host}
	case "APIService":
		if err := unstructured.SetNestedField(object.Object, port, "spec", "service", "port"); err != nil {
			return err
		}
		return unstructured.SetNestedField(object.Object, caBundle, "spec", "caBundle")
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		hooks, _ := object.Object["webhooks"].([]any)
		for _, entry := range hooks {
			hook, _ := entry.(map[string]any)
			service, _, err := unstructured.NestedStringMap(hook, "clientConfig", "service")
			if err != nil {
				return err
			}
			if service["name"] == serviceName {
				hook["clientConfig"] = map[string]any{"url": "https://" + w.Address + service["path"], "caBundle": caBundle}
			}
		}
	}
	return nil
}
