---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: records.mnemo.dev
spec:
  group: mnemo.dev
  names:
    categories:
    - mnemo
    kind: Record
    listKind: RecordList
    plural: records
    singular: record
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.subject.name
      name: Subject
      type: string
    - jsonPath: .spec.sequence
      name: Sequence
      type: integer
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.custom.title
      name: Title
      priority: 1
      type: string
    - jsonPath: .spec.origin.contextId
      name: Context
      priority: 1
      type: string
    - jsonPath: .spec.parent
      name: Parent
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Record says who changed what in one commit, or is a node of a
          host's own call tree.
        properties:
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
            description: spec of a commit's Record changes only when text is erased.
            properties:
              changes:
                description: changes lists the items that the commit changed.
                items:
                  description: RecordedChange is one changed item.
                  properties:
                    action:
                      description: action is create, update or delete.
                      enum:
                      - create
                      - update
                      - delete
                      - put
                      type: string
                    at:
                      description: at is when the value happened, unless that is the
                        commit's time.
                      format: date-time
                      type: string
                    content:
                      description: content is the memory's text. It must not be blank,
                        and is never trimmed or rewritten.
                      maxLength: 524288
                      type: string
                    erased:
                      description: erased is true once the item is deleted, and its
                        value and reason are gone from here.
                      type: boolean
                    expiresAt:
                      description: expiresAt is the item's expiry after the change.
                      format: date-time
                      type: string
                    json:
                      description: |-
                        json replaces content and metadata with the text of an object that holds them. It carries
                        what Kubernetes tools would alter: nulls, long numbers, -0 and control characters.
                      maxLength: 1310720
                      type: string
                    key:
                      description: key is the item's key, if it has one.
                      maxLength: 253
                      type: string
                    memoryId:
                      description: memoryId is the item's id.
                      maxLength: 36
                      type: string
                    metadata:
                      description: metadata is any JSON value. It grants nothing.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    omitted:
                      description: omitted is true if the write was too large for
                        etcd, so that its value and reason were never here.
                      type: boolean
                    reason:
                      description: reason is the writer's.
                      maxLength: 4096
                      type: string
                    whole:
                      description: whole is true if that is the whole value, because
                        history.metadataFields had "*".
                      type: boolean
                  required:
                  - action
                  - memoryId
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 8192
                type: array
                x-kubernetes-list-type: atomic
              custom:
                description: custom is the content of a Custom Record, and the only
                  part of its spec that may change.
                properties:
                  end:
                    description: end is when the step was over, by the same clock.
                      It needs a start, and cannot change once it is set.
                    format: date-time
                    type: string
                  json:
                    description: json is anything that the host wants kept, as exact
                      JSON text of at most 256 KiB.
                    maxLength: 262144
                    type: string
                  start:
                    description: |-
                      start is when the step began, by the host's clock, with six decimals as in 2026-01-02T15:04:05.000000Z.
                      It cannot change once it is set.
                    format: date-time
                    type: string
                  title:
                    description: title says what the step is.
                    maxLength: 253
                    type: string
                type: object
              indexes:
                description: indexes lists the redacted messages.
                items:
                  format: int64
                  type: integer
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              origin:
                description: origin is what the writer gave, if anything.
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
              packedChanges:
                description: packedChanges is changes as JSON text. It stands in for
                  a long list of a write that was too large for etcd.
                type: string
              parent:
                description: parent is the name of the Record above this one. It cannot
                  change.
                maxLength: 253
                type: string
              range:
                description: range is the appended messages, or the new segment's
                  messages when it started.
                properties:
                  count:
                    description: count is the number of messages.
                    format: int64
                    minimum: 0
                    type: integer
                  start:
                    description: start is the index of the first message.
                    format: int64
                    minimum: 0
                    type: integer
                required:
                - count
                - start
                type: object
              retracted:
                description: retracted is the indexes whose messages a retraction
                  erased.
                properties:
                  count:
                    description: count is the number of messages.
                    format: int64
                    minimum: 0
                    type: integer
                  start:
                    description: start is the index of the first message.
                    format: int64
                    minimum: 0
                    type: integer
                required:
                - count
                - start
                type: object
              sequence:
                description: sequence is the entity's sequence after the commit.
                format: int64
                type: integer
              subject:
                description: subject is the entity that changed.
                properties:
                  id:
                    description: id is the head's state.id.
                    maxLength: 36
                    type: string
                  kind:
                    description: kind is Memories or Transcript.
                    enum:
                    - Memories
                    - Transcript
                    type: string
                  name:
                    description: name is the head's name.
                    maxLength: 253
                    type: string
                required:
                - id
                - kind
                - name
                type: object
              time:
                description: time is when the commit or the Custom Record was admitted.
                  Mnemo sets it.
                format: date-time
                type: string
              type:
                description: type says what the Record is about.
                enum:
                - MemoriesChanged
                - MessagesAppended
                - SegmentStarted
                - MessagesRedacted
                - MessagesRetracted
                - Custom
                type: string
              user:
                description: user is the authenticated writer, or the creator of the
                  command object or Custom Record. Mnemo sets it.
                maxLength: 4096
                type: string
            required:
            - type
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.type
    - jsonPath: .spec.subject.name
    - jsonPath: .spec.origin.contextId
    - jsonPath: .spec.parent
    served: true
    storage: true
    subresources: {}
