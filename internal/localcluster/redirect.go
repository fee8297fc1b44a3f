package localcluster

import (
	"encoding/base64"
	"net"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const serviceName = "mnemo-webhook"

// serviceHost must be in the manager's certificate: the API server knows an aggregated API by no other name.
const serviceHost = serviceName + ".mnemo-system.svc"

// An endpoint says where the API server reaches the manager.
type endpoint struct {
	// address is a host:port.
	address string
	// ca is the PEM certificate that signed the manager's.
	ca []byte
}

// redirect makes an object that leads to the manager's Pods lead to its address instead.
func (e endpoint) redirect(object *unstructured.Unstructured) error {
	host, portText, err := net.SplitHostPort(e.address)
	if err != nil {
		return err
	}
	port, err := strconv.ParseInt(portText, 10, 32)
	if err != nil {
		return err
	}
	caBundle := base64.StdEncoding.EncodeToString(e.ca)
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
				url := "https://" + e.address + service["path"]
				hook["clientConfig"] = map[string]any{"url": url, "caBundle": caBundle}
			}
		}
	}
	return nil
}
