package operator

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
)

// wire adds the webhook and the controllers to the manager.
func wire(ctx context.Context, mgr ctrl.Manager, o Options) error {
	return nil
}
