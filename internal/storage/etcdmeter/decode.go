package etcdmeter

import (
	"io"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// keyBytes is about what etcd spends on a version besides its value.
const keyBytes = 200

// sized is all that is decoded of an object. A reflector holds one for each while it lists, so it is small.
type sized struct {
	Metadata struct {
		Namespace       string `json:"namespace"`
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion"`
		Annotations     struct {
			// EndsList marks the bookmark that a watch sends once it has sent every existing object.
			EndsList string `json:"k8s.io/initial-events-end"`
		} `json:"annotations"`
	} `json:"metadata"`
	bytes int32
}

// UnmarshalJSON measures the object, and keeps none of its content.
func (s *sized) UnmarshalJSON(text []byte) error {
	type fields sized // without this method
	*s = sized{bytes: int32(len(text) + keyBytes)}
	return jsonv2.Unmarshal(text, (*fields)(s))
}

// GetObjectMeta implements metav1.ObjectMetaAccessor.
func (s *sized) GetObjectMeta() metav1.Object {
	kept := s.Metadata
	meta := &metav1.ObjectMeta{Namespace: kept.Namespace, Name: kept.Name, ResourceVersion: kept.ResourceVersion}
	if kept.Annotations.EndsList == "true" {
		meta.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	}
	return meta
}

func (s *sized) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (s *sized) DeepCopyObject() runtime.Object   { return new(*s) }

type sizedList struct {
	metav1.ListMeta `json:"metadata"`
	Items           []sized `json:"items"`
}

func (l *sizedList) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (l *sizedList) DeepCopyObject() runtime.Object {
	return &sizedList{ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
}

// eventDecoder reads the body of a watch. It implements watch.Decoder.
type eventDecoder struct {
	body   io.Closer
	events *jsontext.Decoder
}

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	if err := jsonv2.UnmarshalDecode(d.events, &event); err != nil {
		return "", nil, err
	}
	var object runtime.Object = &sized{}
	if event.Type == watch.Error {
		object = &metav1.Status{}
	}
	return event.Type, object, jsonv2.Unmarshal(event.Object, object)
}

func (d eventDecoder) Close() { _ = d.body.Close() } // Nothing was written to it.
