---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: memoryapplies.mnemo.dev
spec:
  group: mnemo.dev
  names:
    categories:
    - mnemo
    kind: MemoryApply
    listKind: MemoryApplyList
    plural: memoryapplies
    singular: memoryapply
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.memories
      name: Memories
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.receipt.sequence
      name: Sequence
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .admission.user
      name: User
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MemoryApply applies one batch of changes to a Memories, exactly once.
          Its creator needs the verb apply on the target, and no right to read it.
        properties:
          admission:
            description: admission is set by Mnemo. Leave it out of a manifest.
            properties:
              copy:
                description: |-
                  copy is true if the command was created with an admission, as one from a backup is.
                  A copy looks up the receipt of the original, and never runs.
                type: boolean
              operation:
                description: operation is the one that the request is sent under.
                properties:
                  contextId:
                    description: contextId names the run, turn or call that makes
                      the request.
                    maxLength: 253
                    type: string
                  position:
                    description: position names the step within that context.
                    maxLength: 253
                    type: string
                required:
                - contextId
                - position
                type: object
                x-kubernetes-preserve-unknown-fields: true
              order:
                description: order stands in for status.order if the command was edited
                  before it had a status.
                maxLength: 64
                type: string
              user:
                description: user is the authenticated creator, whom the commit's
                  Record names.
                maxLength: 4096
                type: string
            required:
            - operation
            - user
            type: object
            x-kubernetes-map-type: atomic
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is the request. It cannot change.
            properties:
              changes:
                description: changes are applied all or none.
                items:
                  description: Change creates, updates or deletes one item.
                  properties:
                    action:
                      description: action is create, update, delete, or put, which
                        creates or updates the item with a key.
                      enum:
                      - create
                      - update
                      - delete
                      - put
                      type: string
                    at:
                      description: at is when what the value says happened, to the
                        second. By default it is the commit's time.
                      format: date-time
                      type: string
                    ifMatch:
                      description: ifMatch refuses the request unless the item still
                        has this etag, which a read gave.
                      maxLength: 64
                      type: string
                    key:
                      description: key names the item to update, delete or put in
                        place of memoryId, or gives a new item its key.
                      maxLength: 253
                      type: string
                    memoryId:
                      description: memoryId names the item to update or delete.
                      maxLength: 36
                      type: string
                    reason:
                      description: reason is shown in the commit's Record until the
                        item is deleted.
                      maxLength: 4096
                      type: string
                    ttlSeconds:
                      description: ttlSeconds deletes the item that long after this
                        change. 0 removes its expiry. By default it keeps what it
                        has.
                      format: int32
                      minimum: 0
                      type: integer
                    value:
                      description: value is the item's whole new value. A delete has
                        none.
                      properties:
                        content:
                          description: content is the memory's text. It must not be
                            blank, and is never trimmed or rewritten.
                          maxLength: 524288
                          type: string
                        json:
                          description: |-
                            json replaces content and metadata with the text of an object that holds them. It carries
                            what Kubernetes tools would alter: nulls, long numbers, -0 and control characters.
                          maxLength: 1310720
                          type: string
                        metadata:
                          description: metadata is any JSON value. It grants nothing.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - action
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              contentContract:
                description: contentContract refuses the request unless this is the
                  contract of the target.
                properties:
                  key:
                    description: key is the contract's spec.key.
                    maxLength: 200
                    type: string
                  version:
                    description: version is the contract's spec.version.
                    format: int32
                    minimum: 1
                    type: integer
                required:
                - key
                - version
                type: object
                x-kubernetes-preserve-unknown-fields: true
              expected:
                description: expected refuses the request unless the target is at
                  this basis.
                properties:
                  id:
                    description: id is the entity's state.id.
                    maxLength: 36
                    type: string
                  sequence:
                    description: sequence is the entity's state.sequence. Without
                      it, any sequence of that entity will do.
                    format: int64
                    minimum: 0
                    type: integer
                required:
                - id
                type: object
                x-kubernetes-preserve-unknown-fields: true
              memories:
                description: memories is the name of the target. The command waits
                  until it exists.
                maxLength: 253
                type: string
              operation:
                description: |-
                  operation names the request for the life of the target. By default it is made from
                  this object's name, which can then not be used for a different request to that target.
                properties:
                  contextId:
                    description: contextId names the run, turn or call that makes
                      the request.
                    maxLength: 253
                    type: string
                  position:
                    description: position names the step within that context.
                    maxLength: 253
                    type: string
                required:
                - contextId
                - position
                type: object
                x-kubernetes-preserve-unknown-fields: true
              origin:
                description: origin is shown in the commit's Record.
                properties:
                  contextId:
                    description: contextId names the run, turn or call.
                    maxLength: 253
                    type: string
                  parent:
                    description: parent is the name of the Record under which this
                      one belongs.
                    maxLength: 253
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ttlSecondsAfterFinished:
                description: ttlSecondsAfterFinished deletes this object that long
                  after it is Ready or Stalled. By default it stays.
                format: int32
                minimum: 0
                type: integer
            required:
            - memories
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: -1
            description: status is the outcome.
            properties:
              conditions:
                description: conditions are Ready and, while they are true, Reconciling
                  (it waits) or Stalled (it was refused for good).
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              finishedAt:
                description: finishedAt is when the command became Ready or Stalled.
                format: date-time
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              order:
                description: order is the resourceVersion at which the command was
                  created. A target's commands run in this order.
                maxLength: 64
                type: string
              receipt:
                description: receipt is the result of a command that is Ready.
                properties:
                  changes:
                    description: changes lists the changes of a Memories that had
                      an effect.
                    items:
                      description: ReceiptChange ties a change of a request to its
                        item.
                      properties:
                        commandIndex:
                          description: commandIndex is the change's index in the request.
                          format: int32
                          type: integer
                        memoryId:
                          description: memoryId is the item's id.
                          maxLength: 36
                          type: string
                      required:
                      - commandIndex
                      - memoryId
                      type: object
                    maxItems: 4096
                    type: array
                    x-kubernetes-list-type: atomic
                  count:
                    description: count is the number of messages appended to a Transcript.
                    format: int64
                    type: integer
                  id:
                    description: id is the entity's id.
                    maxLength: 36
                    type: string
                  sequence:
                    description: sequence is the entity's sequence after it.
                    format: int64
                    type: integer
                  start:
                    description: start is the index of the first message appended
                      to a Transcript.
                    format: int64
                    type: integer
                  startSequence:
                    description: startSequence is the entity's sequence before the
                      request.
                    format: int64
                    type: integer
                required:
                - id
                - sequence
                - startSequence
                type: object
              replayed:
                description: replayed is true if the target had that receipt already,
                  so that this sending stored nothing.
                type: boolean
              targetId:
                description: targetId is the id of the entity that the command is
                  sent to. It never goes to another of that name.
                maxLength: 36
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: Mnemo's webhook did not handle this write; check that the manager
            and its webhook configuration are installed
          rule: has(self.admission)
    selectableFields:
    - jsonPath: .spec.memories
    served: true
    storage: true
    subresources:
      status: {}
