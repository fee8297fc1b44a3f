package backup

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	// maxAnnotationBytes is the API server's limit on the names and values of an object's annotations.
	maxAnnotationBytes = 256 << 10
	// maxMemberBytes is above any member of a Configuration however it is escaped or indented.
	maxMemberBytes = 4 << 20
)

// Configuration is what people have set on a head besides its content. An export leaves out each part that is empty.
type Configuration struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Settings    v1alpha1.Settings `json:"settings,omitzero"`
	// PendingContract is the contract that spec names, while the items have only passed an earlier one.
	PendingContract *v1alpha1.PinnedContract `json:"pendingContract,omitempty"`
}

func configurationOf(head v1alpha1.Head) Configuration {
	c := Configuration{
		Labels:      without(head.GetLabels(), manifest.InvitesPruning),
		Annotations: without(head.GetAnnotations(), manifest.HoldsCopy),
		Settings:    head.GetSettings(),
	}
	if pending := head.GetState().PendingContract; pending != nil {
		c.PendingContract = &pending.PinnedContract
	}
	return c
}

func without(all map[string]string, unwanted func(name string) bool) map[string]string {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(name, _ string) bool { return unwanted(name) })
	return kept
}

// NewHead returns the head that restores the entity with this content. It changes state.
func (h Header) NewHead(state *v1alpha1.State) v1alpha1.Head {
	var head v1alpha1.Head = &v1alpha1.Transcript{Spec: v1alpha1.TranscriptSpec{Settings: h.Settings}, State: state}
	if named := h.Contract; named != nil {
		if h.PendingContract != nil {
			named = h.PendingContract
			state.PendingContract = &v1alpha1.PendingContract{PinnedContract: *named, Since: state.Sequence}
		}
		spec := v1alpha1.MemoriesSpec{Settings: h.Settings}
		if *named != contract.BuiltIn().Pin() {
			spec.ContentContract = new(contract.Reference(*named))
		}
		head = &v1alpha1.Memories{Spec: spec, State: state}
	}
	head.SetLabels(h.Labels)
	head.SetAnnotations(h.Annotations)
	return head
}

// decodeMember reads a member of a Configuration, and reports whether name is one.
func (c *Configuration) decodeMember(name string, text jsontext.Value) (known bool, err error) {
	var target any
	shape := "an object of strings"
	switch name {
	case "labels":
		target = &c.Labels
	case "annotations":
		target = &c.Annotations
	case "settings":
		target, shape = &c.Settings, "an object with at most history, as in a spec, and deletionProtection, true or false"
	case "pendingContract":
		target, shape = &c.PendingContract, "an object like contract"
	default:
		return false, nil
	}
	if len(text) > maxMemberBytes {
		return true, refusal.New(v1alpha1.ReasonTooLarge, name, "is %d bytes, which no head can hold", len(text))
	}
	if text.Kind() != '{' || decode(text, target) != nil {
		return true, refusal.Invalid(name, "must be %s", shape)
	}
	return true, nil
}

// checkConfiguration refuses what no export of a head could say.
func (h Header) checkConfiguration() error {
	if err := checkPairs("labels", h.Labels, journal.MaxHeadBytes, labelFault); err != nil {
		return err
	}
	if err := checkPairs("annotations", h.Annotations, maxAnnotationBytes, annotationFault); err != nil {
		return err
	}
	if pending := h.PendingContract; pending != nil {
		if h.Contract == nil || contract.Reference(*h.Contract) == contract.Reference(*pending) {
			return refusal.Invalid("pendingContract", "is only for Memories, and must differ from contract")
		}
		if err := contract.CheckReference(contract.Reference(*pending)); err != nil {
			return refusal.Under("pendingContract", err)
		}
	}
	return refusal.Under("settings", records.CheckHistory(h.Settings))
}

func checkPairs(member string, pairs map[string]string, maxBytes int, faultOf func(name, text string) string) error {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		if fault := faultOf(name, pairs[name]); fault != "" {
			return refusal.Invalid(member, "%.100q %s; change or remove it", name, fault)
		}
		size += len(name) + len(pairs[name])
	}
	if size > maxBytes {
		return refusal.New(v1alpha1.ReasonTooLarge, member, "hold %d bytes; the limit is %d", size, maxBytes)
	}
	return nil
}

func labelFault(name, text string) string {
	switch {
	case len(validation.IsQualifiedName(name)) > 0:
		return "is not a name that Kubernetes allows"
	case len(validation.IsValidLabelValue(text)) > 0:
		return "has a value that Kubernetes does not allow"
	case manifest.InvitesPruning(name):
		return "would let a deployment tool prune the restored entity"
	}
	return ""
}

func annotationFault(name, _ string) string {
	switch {
	case len(validation.IsQualifiedName(strings.ToLower(name))) > 0:
		return "is not a name that Kubernetes allows"
	case manifest.HoldsCopy(name):
		return "holds a manifest, whose text a delete would not erase"
	}
	return ""
}
