package controller

import (
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch

// namespaceTerminating is final: Kubernetes creates nothing in such a namespace, and never takes its deletion back.
var namespaceTerminating = problem{
	reason: "NamespaceTerminating",
	message: "The namespace is being deleted, which removes this entity's Records and lets no Page or Record be created. " +
		"Save it with `kubectl mnemo export`, then set spec.deletionProtection to false to let the namespace go",
}

// isTerminating reports whether a create was refused because its namespace is being deleted.
func isTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// terminationWatch tells protected heads that their namespace is being deleted. Their own deletion is refused,
// so they would otherwise look well until a write needs a Record or a Page.
type terminationWatch struct {
	base
	kinds   []*heads
	logger  logr.Logger
	watcher metadata.Interface
}

// Start implements manager.Runnable.
func (w terminationWatch) Start(ctx context.Context) error {
	if len(w.Namespaces) > 0 {
		return nil // A confined manager may not watch namespaces.
	}
	onlyTerminating := func(options *metav1.ListOptions) {
		options.FieldSelector = "status.phase=" + string(corev1.NamespaceTerminating)
	}
	namespaces := corev1.SchemeGroupVersion.WithResource("namespaces")
	informer := metadatainformer.NewFilteredMetadataInformer(w.watcher, namespaces, metav1.NamespaceAll, 0, nil,
		onlyTerminating).Informer()
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		namespace := object.(*metav1.PartialObjectMetadata).Name
		for _, h := range w.kinds {
			if err := h.noteTermination(ctx, namespace); err != nil {
				w.logger.Error(err, "Could not tell the heads that their namespace is being deleted", "namespace", namespace)
			}
		}
	}})
	if err != nil {
		return err
	}
	informer.RunWithContext(ctx)
	return nil
}

func (h *heads) noteTermination(ctx context.Context, namespace string) error {
	return h.each(ctx, namespace, func(head v1alpha1.Head) error {
		if !head.GetSettings().DeletionProtection {
			return nil
		}
		_, e, err := h.load(ctx, client.ObjectKeyFromObject(head))
		if e != nil && e.note(func(f *findings) { f.terminating = true }) {
			h.archivist.ring(ctx, head, 0)
		}
		return err
	})
}
