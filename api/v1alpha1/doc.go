// Package v1alpha1 holds the kinds of the mnemo.dev API.
//
// +kubebuilder:object:generate=true
// +groupName=mnemo.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "mnemo.dev", Version: "v1alpha1"}

// AddToScheme registers every kind in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&Memories{}, &MemoriesList{},
		&Transcript{}, &TranscriptList{},
		&MemoryApply{}, &MemoryApplyList{},
		&TranscriptAppend{}, &TranscriptAppendList{},
		&ContentContract{}, &ContentContractList{},
		&Record{}, &RecordList{},
		&Page{}, &PageList{},
		&View{}, &ViewList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
