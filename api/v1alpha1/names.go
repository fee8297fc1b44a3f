package v1alpha1

// Labels that tie Pages and Records to their entity.
const (
	// LabelOwner is a digest of the entity's kind, name and id. It selects exactly one entity's objects.
	LabelOwner = "mnemo.dev/owner"
	// LabelEntity is the entity's name, cut to the 63 characters that a label can hold.
	LabelEntity = "mnemo.dev/entity"
	// LabelSequence is the sequence that the commit of a system Record reached.
	LabelSequence = "mnemo.dev/sequence"
	// LabelParentOwner and LabelParentSequence are on a Record whose parent is a commit's Record.
	// They repeat that parent's owner and sequence, and keep it from being pruned.
	LabelParentOwner    = "mnemo.dev/parent-owner"
	LabelParentSequence = "mnemo.dev/parent-sequence"
)

// Finalizers that Mnemo sets.
const (
	// FinalizerArchive keeps a head until its Pages and Records are deleted.
	FinalizerArchive = "mnemo.dev/archive"
	// FinalizerInUse keeps a ContentContract while a Memories names it.
	FinalizerInUse = "mnemo.dev/in-use"
)

// RBAC verbs that Mnemo checks on memories and transcripts.
const (
	// VerbApply allows creating a MemoryApply or TranscriptAppend for the entity.
	VerbApply = "apply"
	// VerbRestore allows creating the entity with a state, and its Pages and Records.
	VerbRestore = "restore"
	// VerbRedact allows redacting and retracting the messages of a Transcript.
	VerbRedact = "redact"
)

// Condition types.
const (
	// ConditionReady is true when the object does its job.
	ConditionReady = "Ready"
	// ConditionReconciling is true while Mnemo is waiting for something that should arrive.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when only a person can bring the object further.
	ConditionStalled = "Stalled"
	// ConditionContractSatisfied is true when every item passes the contract that spec names.
	ConditionContractSatisfied = "ContractSatisfied"
	// ConditionFolded is false while commits cannot be moved from the journal into Pages.
	ConditionFolded = "Folded"
	// ConditionRecorded is false when commits are without their Records.
	ConditionRecorded = "Recorded"
	// ConditionErased is false while something keeps deleted, redacted or retracted text from being erased.
	// It stays true during the moment that an ordinary erasure takes.
	ConditionErased = "Erased"
	// ConditionMoved is false while an entity's Pages are on their way to another place. Otherwise it is absent.
	ConditionMoved = "Moved"
	// ConditionEmbedded is false while texts of an entity with spec.search.semantic lack their vectors.
	// It stays true during the moment that the vectors of an ordinary write take.
	ConditionEmbedded = "Embedded"
)

// Reason says why a request was refused. A refusal carries it as the reason of its first cause.
type Reason string

// The reasons of refusals.
const (
	// ReasonBasisConflict means that expected does not match the entity, or ifMatch its item.
	ReasonBasisConflict Reason = "BasisConflict"
	// ReasonOperationConflict means that the operation was used for a different request.
	ReasonOperationConflict Reason = "OperationConflict"
	// ReasonInvalid means that the input is malformed.
	ReasonInvalid Reason = "Invalid"
	// ReasonContractViolation means that a value breaks the content contract.
	ReasonContractViolation Reason = "ContractViolation"
	// ReasonTargetNotFound means that something the input names does not exist.
	ReasonTargetNotFound Reason = "TargetNotFound"
	// ReasonDeclared means that a request touches an item or a message that the manifest owns.
	ReasonDeclared Reason = "Declared"
	// ReasonTooLarge means that the input passes a size limit.
	ReasonTooLarge Reason = "TooLarge"
	// ReasonBusy means that nothing was done and the same request may succeed later.
	ReasonBusy Reason = "Busy"
	// ReasonCorrupt means that a Page is missing or fails its digest.
	ReasonCorrupt Reason = "Corrupt"
	// ReasonForbidden means that the user lacks a permission that Mnemo checks itself.
	ReasonForbidden Reason = "Forbidden"
)
