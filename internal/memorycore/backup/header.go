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
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

const (
	// maxAnnotationBytes is the API server's limit on the names and values of an object's annotations.
	maxAnnotationBytes = 256 << 10
	// maxMemberBytes is above any member of a Configuration however it is escaped or indented.
	maxMemberBytes = 4 << 20
)

// Header is what an export says of an entity besides its lists. It has no name, namespace or
// time, so that equal entities give equal bytes.
type Header struct {
	Version  int                      `json:"version"`
	Kind     v1alpha1.EntityKind      `json:"kind"`
	ID       string                   `json:"id"`
	Contract *v1alpha1.PinnedContract `json:"contract,omitempty"`
	Sequence int64                    `json:"sequence"`
	// NextIndex is the state.count of a Transcript whose last messages may have been retracted.
	NextIndex *int64 `json:"nextIndex,omitempty"`
	// DeclaredMessages keeps a manifest that is applied after a restore from appending its messages again.
	DeclaredMessages *v1alpha1.DeclaredMessages `json:"declaredMessages,omitempty"`
	Configuration
}

// Configuration is what people have set on a head besides its content. An export leaves out each part that is empty.
type Configuration struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Settings    v1alpha1.Settings `json:"settings,omitzero"`
	// PendingContract is the contract that spec names, if the items have so far passed only an earlier one.
	PendingContract *v1alpha1.PinnedContract `json:"pendingContract,omitempty"`
}

// HeaderOf describes a head, without the labels and annotations that deployment tools keep for themselves.
func HeaderOf(head v1alpha1.Head) Header {
	state := head.GetState()
	c := Configuration{Settings: head.GetSettings()}
	c.Labels, c.Annotations = maps.Clone(head.GetLabels()), maps.Clone(head.GetAnnotations())
	maps.DeleteFunc(c.Labels, func(name, _ string) bool { return manifest.InvitesPruning(name) })
	maps.DeleteFunc(c.Annotations, func(name, _ string) bool { return manifest.HoldsCopy(name) })
	if state.Format == journal.FirstFormat {
		c.Settings.Storage = "" // It can only be Cluster, and the first version of an export has no such member.
	}
	if state.PendingContract != nil {
		c.PendingContract = &state.PendingContract.PinnedContract
	}
	h := Header{
		Version: versionOf(state.Format), Kind: head.EntityKind(), ID: state.ID, Contract: state.Contract,
		Sequence: state.Sequence, DeclaredMessages: state.DeclaredMessages, Configuration: c,
	}
	if h.mayHaveGaps() {
		h.NextIndex = new(state.Count)
	}
	return h
}

// StateFormat is the state.format of the entity.
func (h Header) StateFormat() int32 { return int32(h.Version-firstVersion) + journal.FirstFormat }

// mayHaveGaps reports whether the entity is a Transcript that may have retracted or redacted messages.
func (h Header) mayHaveGaps() bool {
	return h.Kind == v1alpha1.KindTranscript && h.Version > firstVersion
}

// checkVersion refuses a part that needs a later state.format than the export's version goes with.
func (h Header) checkVersion(needed int32) error {
	if needed > h.StateFormat() {
		return refusal.Invalid("", "has a member that needs version %d, but the export is of version %d",
			versionOf(needed), h.Version)
	}
	return nil
}

// ContractNames lists the ContentContracts that a restore needs.
func (h Header) ContractNames() (names []string) {
	for _, pin := range []*v1alpha1.PinnedContract{h.Contract, h.PendingContract} {
		if pin != nil && *pin != contract.BuiltIn().Pin() {
			names = append(names, naming.ContractName(pin.Key, pin.Version))
		}
	}
	return names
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

// decodeMember reads a member that is not a list.
func (r *Reader) decodeMember(name string, text jsontext.Value) error {
	h := &r.header
	plain := map[string]any{
		"kind": &h.Kind, "id": &h.ID, "contract": &h.Contract, "sequence": &h.Sequence,
		"declaredMessages": &h.DeclaredMessages, "nextIndex": &h.NextIndex, "counts": &r.counts,
	}
	switch target, isPlain := plain[name]; {
	case isPlain && text.Kind() == 'n':
		return refusal.Invalid(name, "must not be null")
	case isPlain:
		return refusal.Under(name, decode(text, target))
	case name == "labels":
		return decodeObject(name, text, &h.Labels, "an object of strings")
	case name == "annotations":
		return decodeObject(name, text, &h.Annotations, "an object of strings")
	case name == "settings":
		return decodeObject(name, text, &h.Settings,
			"an object with at most history, search, storage, ttlSecondsAfterLastWrite and deletionProtection")
	case name == "pendingContract":
		return decodeObject(name, text, &h.PendingContract, "an object like contract")
	case name == "version":
		if decode(text, &h.Version) != nil || h.Version < firstVersion || h.Version > latestVersion {
			return refusal.Invalid(name, "is %.20q, and only the number %d or %d can be restored; "+
				"export the entity again with this version of Mnemo", text, firstVersion, latestVersion)
		}
	case r.unknown == nil:
		r.unknown = refusal.Invalid("", "an export has no member %.60q; remove it", name)
	}
	return nil
}

// decodeObject reads a member of a Configuration. Shape says in words what it must look like.
func decodeObject(name string, text jsontext.Value, into any, shape string) error {
	if len(text) > maxMemberBytes {
		return refusal.TooLarge(name, "is %d bytes, which no head can hold", len(text))
	}
	if text.Kind() != '{' || decode(text, into) != nil {
		return refusal.Invalid(name, "must be %s", shape)
	}
	return nil
}

func (h Header) check() error {
	isMemories, declared := h.Kind == v1alpha1.KindMemories, h.DeclaredMessages
	switch {
	case lists[h.Kind] == nil:
		return refusal.Invalid("kind", "must be Memories or Transcript")
	case h.Sequence < 0 || h.Sequence > journal.MaxSequence:
		return refusal.Invalid("sequence", "must be from 0 to %d", int64(journal.MaxSequence))
	case (h.NextIndex != nil) != h.mayHaveGaps():
		return refusal.Invalid("nextIndex", "is for a Transcript of version %d, which needs it", latestVersion)
	case h.NextIndex != nil && (*h.NextIndex < 0 || *h.NextIndex > transcript.MaxIndex/2):
		return refusal.Invalid("nextIndex", "must be from 0 to %d", transcript.MaxIndex/2)
	case (h.Contract != nil) != isMemories:
		return refusal.Invalid("contract", "must be given for Memories, and only for them")
	case declared != nil && (isMemories || declared.Count < 1 || !digestForm.MatchString(declared.Digest)):
		return refusal.Invalid("declaredMessages", "is not one that a %s could have", h.Kind)
	case isMemories:
		if err := contract.CheckReference(contract.Reference(*h.Contract)); err != nil {
			return refusal.Under("contract", err)
		}
	}
	return naming.CheckID("id", h.ID)
}

// checkWithConfiguration is check for the header of a file, whose Configuration no API server has checked.
func (h Header) checkWithConfiguration() error {
	if err := h.check(); err != nil {
		return err
	}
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
	if err := h.checkVersion(journal.FormatOfSettings(h.Settings)); err != nil {
		return refusal.Under("settings", err)
	}
	if err := journal.CheckStorage("settings.storage", h.Settings.Storage); err != nil {
		return err
	}
	if _, err := search.ParseSettings(h.Settings); err != nil {
		return refusal.Under("settings", err)
	}
	return refusal.Under("settings", records.CheckSettings(h.Settings))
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
		return refusal.TooLarge(member, "hold %d bytes; the limit is %d", size, maxBytes)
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
