package archive

import (
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Staged returns the Page of a staged request. It is a leaf of one entry that belongs to no tree,
// so it is checked, cached, served and swept as the others are.
func Staged(subject v1alpha1.Subject, number int64, request v1alpha1.Request) Blob {
	data := (&Node{entries: []journal.Entry{{Key: "request", Value: value.Marshal(request)}}}).encode()
	return Blob{Name: naming.StagedPageName(subject, number, data), Data: data}
}

// Request is the inverse of Staged. Page is the node's name.
func (n *Node) Request(page string) (request v1alpha1.Request, _ error) {
	if len(n.entries) != 1 || jsonv2.Unmarshal([]byte(n.entries[0].Value), &request) != nil {
		return request, corrupt(page, "holds no request")
	}
	return request, nil
}
