package controller

import (
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch

// terminationWatch tells protected heads that their namespace is being deleted. Their own deletion is refused,
// so they would otherwise look well until a write needs a Record or a Page.
type terminationWatch struct {
	*allHeads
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
		namespace := object.(*objectMetadata).Name
		if err := w.each(ctx, namespace, isProtected, noteTermination); err != nil {
			w.logger.Error(err, "Could not tell the heads that their namespace is being deleted",
				"namespace", namespace)
		}
	}})
	if err != nil {
		return err
	}
	informer.RunWithContext(ctx)
	return nil
}

func isProtected(head v1alpha1.Head) bool { return head.GetSettings().DeletionProtection }

func noteTermination(p *pass) { p.noteAndReport(func(f *conditions.Findings) { f.Terminating = true }) }
