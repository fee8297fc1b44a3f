// Command openapi prints the OpenAPI document of the data API, which it makes from the routes and their Go types.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/swaggest/openapi-go"
	"github.com/swaggest/openapi-go/openapi3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/internal/dataapi"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

func main() {
	document, err := generate()
	if err == nil {
		_, err = os.Stdout.Write(document)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() ([]byte, error) {
	r := openapi3.NewReflector()
	r.SpecEns().Info.WithTitle("Mnemo's data API").WithVersion(dataapi.GroupVersion.Version).
		WithDescription("Served by the Kubernetes API server. http.md explains the routes, and api.md the fields of " +
			"requests and Views. `make generate` writes this file.")
	r.Spec.SetHTTPBearerTokenSecurity("token", "JWT", "Any credential of the cluster, such as a service account's.")
	describeTypes(r.JSONSchemaReflector())
	var failures []error
	for _, route := range dataapi.Routes() {
		failures = append(failures, addRoute(r, route))
	}
	document, err := r.Spec.MarshalYAML()
	return document, errors.Join(append(failures, err)...)
}

// These are the parameters of paths.
type (
	inNamespace struct {
		Namespace string `path:"namespace" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" maxLength:"63"`
	}
	named struct {
		Name string `path:"name" pattern:"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$" maxLength:"253"`
	}
	ofPage struct {
		Page string `path:"page" pattern:"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$" maxLength:"253"`
	}
	resuming struct {
		Last string `header:"Last-Event-ID" description:"The id of the last event that was read. It overrides after."`
	}
)

// failures says what each status code means. The cause of a refusal has Mnemo's own reason.
var failures = map[int]string{
	http.StatusBadRequest:          "Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.",
	http.StatusUnauthorized:        "The API server does not know the caller.",
	http.StatusForbidden:           "The caller lacks a permission.",
	http.StatusNotFound:            "The entity, the View or the namespace does not exist.",
	http.StatusConflict:            "BasisConflict or OperationConflict.",
	http.StatusTooManyRequests:     "Busy. Nothing was done; send the same after Retry-After.",
	http.StatusInternalServerError: "Corrupt, or a failure of the API server, after which a write is uncertain.",
	http.StatusServiceUnavailable:  "The API server cannot reach the manager. A write is uncertain.",
	http.StatusGatewayTimeout:      "Uncertain. A write may have committed, or may yet.",
}

func addRoute(r *openapi3.Reflector, route dataapi.Route) error {
	op, err := r.NewOperationContext(route.Method, route.Path)
	if err != nil {
		return err
	}
	op.SetID(route.ID)
	op.SetSummary(route.Summary)
	op.SetDescription("Needs the verb " + route.Verb() + " on " + route.RBACResource() + ".")
	op.AddSecurity("token")
	op.AddReqStructure(inNamespace{})
	if strings.Contains(route.Path, "{name}") {
		op.AddReqStructure(named{})
	}
	if strings.Contains(route.Path, "{page}") {
		op.AddReqStructure(ofPage{})
	}
	op.AddReqStructure(route.Query)
	if route.Body != nil {
		var example any
		if err := json.Unmarshal([]byte(examples[route.ID]), &example); err != nil {
			return fmt.Errorf("the example of %s: %w", route.ID, err)
		}
		op.AddReqStructure(asStruct(route.Body), requiredLike(example))
	}
	switch route.Answer.(type) {
	case *dataapi.EventStream:
		op.AddReqStructure(resuming{})
		op.AddRespStructure(shape.Event{}, openapi.WithCustomize(asEventStream),
			describe("The data of each event is an Event. An event named error holds a Status, and is the last."))
	case *dataapi.MCPMessage:
		op.AddRespStructure(openObject{})
		op.AddRespStructure(nil, openapi.WithHTTPStatus(http.StatusAccepted))
	default:
		op.AddRespStructure(asStruct(route.Answer))
	}
	for code, meaning := range failures {
		op.AddRespStructure(metav1.Status{}, openapi.WithHTTPStatus(code), describe(meaning))
	}
	op.AddRespStructure(new(string), openapi.WithHTTPStatus(http.StatusServiceUnavailable),
		openapi.WithContentType("text/plain"))
	return r.AddOperation(op)
}

func describe(text string) openapi.ContentOption {
	return func(unit *openapi.ContentUnit) { unit.Description = text }
}

func requiredLike(example any) openapi.ContentOption {
	return openapi.WithCustomize(func(content openapi.ContentOrReference) {
		body := content.(*openapi3.RequestBodyOrRef).RequestBody.WithRequired(true)
		media := body.Content["application/json"]
		body.Content["application/json"] = *media.WithExample(example)
	})
}

// asEventStream describes one event of a stream. OpenAPI 3.0 cannot say that its data is the JSON of an Event,
// whose schema stays among the components.
func asEventStream(answer openapi.ContentOrReference) {
	event := new(openapi3.Schema).WithType(openapi3.SchemaTypeObject).WithRequired("data")
	for _, field := range []string{"id", "event", "data"} {
		event.WithPropertiesItem(field, openapi3.SchemaOrRef{Schema: new(openapi3.Schema).WithType("string")})
	}
	stream := openapi3.MediaType{Schema: &openapi3.SchemaOrRef{Schema: event}}
	answer.(*openapi3.ResponseOrRef).Response.Content = map[string]openapi3.MediaType{"text/event-stream": stream}
}
