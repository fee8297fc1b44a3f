package client

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// History reads the Records that the entity retains, oldest first. It sees the caller's own writes:
// a commit whose Record is not stored yet is shown by the Record that it will get.
func (e *entity) History(ctx context.Context) ([]v1alpha1.Record, error) {
	head, err := e.head(ctx)
	if err != nil {
		return nil, public(err)
	}
	owned := metav1.ListOptions{LabelSelector: v1alpha1.LabelOwner + "=" + naming.Owner(e.recordSubject())}
	stored, err := e.client.Records(e.ref.Namespace).list(ctx, owned)
	if err != nil {
		return nil, public(err)
	}
	return publicResult(records.History(head, stored))
}

// RecordName is the name that the Record of the commit which reached this sequence has, or will have.
func (e *entity) RecordName(sequence int64) string { return naming.Record(e.recordSubject(), sequence) }

func (e *entity) recordSubject() v1alpha1.Subject {
	return v1alpha1.Subject{Kind: e.ref.Kind, Name: e.ref.Name, ID: e.id}
}

// ItemHistory is History for the item with this id, which may be deleted. Each Record lists only that item's change.
func (m *Memories[M]) ItemHistory(ctx context.Context, id string) ([]v1alpha1.Record, error) {
	if err := naming.CheckID("memoryId", id); err != nil {
		return nil, public(err)
	}
	history, err := m.History(ctx)
	return records.OfItem(history, id), err
}

// KeyHistory is [Memories.ItemHistory] for every item that has had this key.
func (m *Memories[M]) KeyHistory(ctx context.Context, key string) ([]v1alpha1.Record, error) {
	if err := value.CheckName("key", key); err != nil {
		return nil, public(err)
	}
	return m.ItemHistory(ctx, memories.KeyID(m.id, key))
}
