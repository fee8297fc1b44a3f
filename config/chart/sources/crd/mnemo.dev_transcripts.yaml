---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: transcripts.mnemo.dev
spec:
  group: mnemo.dev
  names:
    categories:
    - mnemo
    kind: Transcript
    listKind: TranscriptList
    plural: transcripts
    singular: transcript
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .state.count
      name: Messages
      type: integer
    - jsonPath: .state.sequence
      name: Sequence
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .state.retracted
      name: Retracted
      priority: 1
      type: integer
    - jsonPath: .state.bytes
      name: Bytes
      priority: 1
      type: integer
    - jsonPath: .state.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .state.bucket
      name: Bucket
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Transcript is the record of a conversation. Its messages keep
          their indexes for ever.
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
          requests:
            description: requests are commands, added with a JSON Patch. They run
              in order, all or none, and are never stored.
            items:
              description: |-
                Request is one command for a head. It has changes (Memories), or one of messages, startSegment, redact and
                retract (Transcript).
              properties:
                changes:
                  description: changes are applied to a Memories, all or none.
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
                        description: reason is shown in the commit's Record until
                          the item is deleted.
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
                        description: value is the item's whole new value. A delete
                          has none.
                        properties:
                          content:
                            description: content is the memory's text. It must not
                              be blank, and is never trimmed or rewritten.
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
                  description: contentContract refuses the request unless this is
                    the contract of the Memories.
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
                  description: expected refuses the request unless the entity is at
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
                manager:
                  description: manager holds what only Mnemo's manager may ask.
                  properties:
                    expire:
                      description: expire deletes items whose time is up, in an ordinary
                        commit.
                      properties:
                        at:
                          description: at is when the manager looked.
                          format: date-time
                          type: string
                        memoryIds:
                          description: memoryIds are the items' ids.
                          items:
                            maxLength: 36
                            type: string
                          maxItems: 4096
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - at
                      - memoryIds
                      type: object
                    fold:
                      description: fold swaps the archive's root and trims the journal.
                      properties:
                        commits:
                          description: commits is the number of commits that the new
                            root adds.
                          format: int32
                          minimum: 1
                          type: integer
                        firstExpiry:
                          description: firstExpiry is the earliest expiry of an item
                            under the new root.
                          format: date-time
                          type: string
                        from:
                          description: from is the root that the fold started from.
                            The fold is refused if the root has changed.
                          maxLength: 253
                          type: string
                        retracted:
                          description: retracted is the number of messages that their
                            retractions take out of the archive.
                          format: int64
                          type: integer
                        retractedBytes:
                          description: retractedBytes is the size of those messages.
                          format: int64
                          type: integer
                        root:
                          description: root is the new root Page.
                          maxLength: 253
                          type: string
                        unrecorded:
                          description: unrecorded is the last sequence among them
                            that has no Record although it should.
                          format: int64
                          type: integer
                      required:
                      - commits
                      - root
                      type: object
                    giveUpStaged:
                      description: giveUpStaged keeps the staged requests up to this
                        number from committing, so that they can be swept.
                      format: int64
                      type: integer
                    move:
                      description: move swaps the archive's root for a copy in another
                        place.
                      properties:
                        bucket:
                          description: bucket is the new state.bucket.
                          maxLength: 36
                          type: string
                        from:
                          description: from is the root whose Pages were copied. The
                            move is refused if the root has changed.
                          maxLength: 253
                          type: string
                        root:
                          description: root has the same content, under the number
                            of the next fold.
                          maxLength: 253
                          type: string
                        staged:
                          description: staged is state.staged as it was when they
                            were copied.
                          format: int64
                          type: integer
                      required:
                      - root
                      type: object
                    moving:
                      description: moving sets state.moving.
                      type: boolean
                    staged:
                      description: staged names the Page in the bucket that holds
                        the rest of the request.
                      maxLength: 253
                      type: string
                    switchContract:
                      description: switchContract makes the pending contract, which
                        every item has passed, the contract.
                      properties:
                        digest:
                          description: digest covers the contract's schema and rules.
                            The built-in contract has none.
                          maxLength: 64
                          type: string
                        key:
                          description: key is the contract's spec.key.
                          maxLength: 200
                          type: string
                        since:
                          description: since is the sequence after which every write
                            has passed it.
                          format: int64
                          type: integer
                        version:
                          description: version is the contract's spec.version.
                          format: int32
                          type: integer
                      required:
                      - key
                      - since
                      - version
                      type: object
                    uid:
                      description: |-
                        uid is the metadata.uid of the head that a request for its upkeep, such as fold, was worked out for.
                        A head restored since then has the same id and may have the same root, but not the same content.
                      maxLength: 128
                      type: string
                    user:
                      description: user is the creator of the command object that
                        the request comes from.
                      maxLength: 4096
                      type: string
                    vectors:
                      description: vectors stores or removes vectors.
                      properties:
                        from:
                          description: from is the root that the change started from.
                            It is refused if the root has changed.
                          maxLength: 253
                          type: string
                        root:
                          description: root is the new root, under the number of the
                            next fold. Without it, only state.vectors changes.
                          maxLength: 253
                          type: string
                        vectors:
                          description: vectors is the new state.vectors.
                          properties:
                            dimensions:
                              description: dimensions is the length of the model's
                                vectors, once it has made one.
                              format: int32
                              type: integer
                            model:
                              description: model is a digest of the model's name and
                                prefix. It is empty while the vectors are being removed.
                              maxLength: 64
                              type: string
                            sequence:
                              description: sequence is the last at which every text
                                had its vector.
                              format: int64
                              type: integer
                          type: object
                      type: object
                    verified:
                      description: verified ends a restore.
                      type: boolean
                  type: object
                messages:
                  description: messages are appended to a Transcript, all or none.
                  items:
                    description: 'Message is one entry of a transcript: role and content,
                      or a provider''s format and json.'
                    properties:
                      at:
                        description: at is when it was said, to the second. By default
                          it is the commit's time.
                        format: date-time
                        type: string
                      content:
                        description: content is the text of a plain message. It must
                          not be blank.
                        maxLength: 524288
                        type: string
                      format:
                        description: format is the provider API that json is written
                          for.
                        enum:
                        - openai-chat
                        - openai-responses
                        - anthropic
                        - gemini
                        type: string
                      json:
                        description: |-
                          json is the provider's message as exact JSON text. Without a format it holds the role and
                          content of a plain message whose control characters Kubernetes tools would alter.
                        maxLength: 1310720
                        type: string
                      metadata:
                        description: metadata is any JSON value. No provider sees
                          it.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      metadataJSON:
                        description: |-
                          metadataJSON replaces metadata with its text. It carries what Kubernetes tools would alter:
                          nulls, long numbers, -0 and control characters.
                        maxLength: 1310720
                        type: string
                      redacted:
                        description: redacted marks what a redaction has left. A copy
                          of such a message may keep the mark.
                        type: boolean
                      role:
                        description: role is the speaker of a plain message.
                        enum:
                        - user
                        - assistant
                        - system
                        - developer
                        - tool
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxItems: 4096
                  type: array
                  x-kubernetes-list-type: atomic
                operation:
                  description: 'operation makes the request fixed: sent again, it
                    returns its first receipt and does nothing.'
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
                redact:
                  description: redact erases the text of messages of a Transcript,
                    all or none. It needs the verb redact.
                  items:
                    description: Redaction erases the text of one message. The message
                      keeps its index, role and tool-call ids.
                    properties:
                      ifMatch:
                        description: |-
                          ifMatch refuses the request unless the message still has this etag. Without it, a replacement
                          could bring back text that another redaction has removed since the message was read.
                        maxLength: 64
                        type: string
                      index:
                        description: index is the message's.
                        format: int64
                        minimum: 0
                        type: integer
                      message:
                        description: message takes its place, and must have the same
                          role and tool-call ids. By default it says "[redacted]".
                        properties:
                          at:
                            description: at is when it was said, to the second. By
                              default it is the commit's time.
                            format: date-time
                            type: string
                          content:
                            description: content is the text of a plain message. It
                              must not be blank.
                            maxLength: 524288
                            type: string
                          format:
                            description: format is the provider API that json is written
                              for.
                            enum:
                            - openai-chat
                            - openai-responses
                            - anthropic
                            - gemini
                            type: string
                          json:
                            description: |-
                              json is the provider's message as exact JSON text. Without a format it holds the role and
                              content of a plain message whose control characters Kubernetes tools would alter.
                            maxLength: 1310720
                            type: string
                          metadata:
                            description: metadata is any JSON value. No provider sees
                              it.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          metadataJSON:
                            description: |-
                              metadataJSON replaces metadata with its text. It carries what Kubernetes tools would alter:
                              nulls, long numbers, -0 and control characters.
                            maxLength: 1310720
                            type: string
                          redacted:
                            description: redacted marks what a redaction has left.
                              A copy of such a message may keep the mark.
                            type: boolean
                          role:
                            description: role is the speaker of a plain message.
                            enum:
                            - user
                            - assistant
                            - system
                            - developer
                            - tool
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - index
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxItems: 4096
                  type: array
                  x-kubernetes-list-type: atomic
                requestId:
                  description: requestId is echoed by the commit, so that a writer
                    finds its own in state.journal.
                  maxLength: 253
                  type: string
                retract:
                  description: retract erases the end of a Transcript. It needs the
                    verb redact.
                  properties:
                    from:
                      description: from is the first index to erase.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - from
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                startSegment:
                  description: startSegment starts a new active segment of a Transcript.
                  properties:
                    at:
                      description: 'at is the index of the segment''s first message:
                        one of the active segment, but not its first.'
                      format: int64
                      type: integer
                  required:
                  - at
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
              x-kubernetes-preserve-unknown-fields: true
            maxItems: 1024
            type: array
            x-kubernetes-list-type: atomic
          spec:
            description: spec holds settings and declared content. Mnemo never writes
              it.
            properties:
              deletionProtection:
                description: deletionProtection refuses DELETE while it is true, so
                  that a GitOps prune cannot erase what agents wrote.
                type: boolean
              history:
                description: history says which Records are kept.
                properties:
                  limit:
                    description: 'limit is the number of Records kept: 200 by default,
                      and none if 0.'
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  metadataFields:
                    description: |-
                      metadataFields names the members of an item's metadata that its Records show. By default they show none.
                      With "*" they keep whole values.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  ttlSeconds:
                    description: ttlSeconds deletes each Record that long after its
                      commit.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              messages:
                description: messages may only grow. New entries are appended after
                  whatever the transcript holds by then.
                items:
                  description: 'Message is one entry of a transcript: role and content,
                    or a provider''s format and json.'
                  properties:
                    at:
                      description: at is when it was said, to the second. By default
                        it is the commit's time.
                      format: date-time
                      type: string
                    content:
                      description: content is the text of a plain message. It must
                        not be blank.
                      maxLength: 524288
                      type: string
                    format:
                      description: format is the provider API that json is written
                        for.
                      enum:
                      - openai-chat
                      - openai-responses
                      - anthropic
                      - gemini
                      type: string
                    json:
                      description: |-
                        json is the provider's message as exact JSON text. Without a format it holds the role and
                        content of a plain message whose control characters Kubernetes tools would alter.
                      maxLength: 1310720
                      type: string
                    metadata:
                      description: metadata is any JSON value. No provider sees it.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    metadataJSON:
                      description: |-
                        metadataJSON replaces metadata with its text. It carries what Kubernetes tools would alter:
                        nulls, long numbers, -0 and control characters.
                      maxLength: 1310720
                      type: string
                    redacted:
                      description: redacted marks what a redaction has left. A copy
                        of such a message may keep the mark.
                      type: boolean
                    role:
                      description: role is the speaker of a plain message.
                      enum:
                      - user
                      - assistant
                      - system
                      - developer
                      - tool
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              search:
                description: search says how the entity is searched.
                properties:
                  halfLife:
                    description: 'halfLife favours recent entries: a score halves
                      for each such span, like 30d or 12h, that its entry is older.'
                    maxLength: 32
                    type: string
                  language:
                    description: language is a code such as de, and chooses stemming,
                      stop words and the names of months. The default is en.
                    maxLength: 35
                    type: string
                  semantic:
                    description: |-
                      semantic makes every search go by meaning as well as by words.
                      The entity's text, and the queries of its searches, are then sent to the manager's embedder.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: |-
                  storage is where the entity's Pages are kept, and changing it moves them. Without it, a new entity
                  gets the manager's --default-storage, and any other stays where it is.
                enum:
                - Cluster
                - Bucket
                type: string
              ttlSecondsAfterLastWrite:
                description: |-
                  ttlSecondsAfterLastWrite deletes the entity that long after its last commit, unless it has deletionProtection.
                  Whoever sets it needs the verb delete on the entity.
                format: int32
                minimum: 1
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          state:
            description: state is the content. A submitted state is ignored, except
              to restore a backup.
            properties:
              bucket:
                description: bucket is the folder of the bucket that holds the Pages.
                  It is empty while they are in the cluster.
                maxLength: 36
                type: string
              bytes:
                description: bytes is the size of the entity's items, messages and
                  receipts as Pages hold them.
                format: int64
                type: integer
              contract:
                description: contract is the contract that every item of a Memories
                  has passed.
                properties:
                  digest:
                    description: digest covers the contract's schema and rules. The
                      built-in contract has none.
                    maxLength: 64
                    type: string
                  key:
                    description: key is the contract's spec.key.
                    maxLength: 200
                    type: string
                  version:
                    description: version is the contract's spec.version.
                    format: int32
                    type: integer
                required:
                - key
                - version
                type: object
              count:
                description: count is the number of items, or the next message's index,
                  which counts retracted messages too.
                format: int64
                type: integer
              declaredItems:
                additionalProperties:
                  type: string
                description: declaredItems maps each key of spec.items to a digest
                  of its value.
                maxProperties: 4096
                type: object
              declaredMessages:
                description: declaredMessages says which entries of spec.messages
                  have been appended.
                properties:
                  count:
                    description: count is their number.
                    format: int32
                    type: integer
                  digest:
                    description: digest covers them all, in order.
                    maxLength: 64
                    type: string
                required:
                - count
                - digest
                type: object
              erasedByFold:
                description: |-
                  erasedByFold is the number of the last fold that took in a delete, a redaction or a retraction.
                  Pages that were unused after that fold may hold deleted text, and are removed at once.
                format: int64
                type: integer
              firstExpiry:
                description: firstExpiry is the earliest expiry of an item in the
                  archive.
                format: date-time
                type: string
              format:
                description: format is the oldest version of the stored layout that
                  can hold what the entity has used. It never falls.
                format: int32
                type: integer
              id:
                description: id is the entity's UUID. It survives backup and restore,
                  unlike metadata.uid.
                maxLength: 36
                type: string
              journal:
                description: journal holds the commits that are not in the archive
                  yet, oldest first.
                items:
                  description: |-
                    Commit is the effect of one request, or of one change to what spec declares.
                    It has the fields of the request's receipt.
                  properties:
                    changes:
                      description: changes lists the items that really changed. Each
                        raises the sequence by one.
                      items:
                        description: CommittedChange is a change that had an effect.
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
                            description: at is when the value happened, unless that
                              is the commit's time.
                            format: date-time
                            type: string
                          commandIndex:
                            description: commandIndex is the change's index in its
                              request.
                            format: int32
                            type: integer
                          createdAt:
                            description: createdAt is when an updated item was created.
                            format: date-time
                            type: string
                          createdSequence:
                            description: createdSequence is the sequence at which
                              an updated item was created.
                            format: int64
                            type: integer
                          expiresAt:
                            description: expiresAt is the item's expiry after the
                              change.
                            format: date-time
                            type: string
                          key:
                            description: key is the item's key, if it has one.
                            maxLength: 253
                            type: string
                          memoryId:
                            description: memoryId is the item's id.
                            maxLength: 36
                            type: string
                          previousExpiresAt:
                            description: previousExpiresAt is its expiry before the
                              change.
                            format: date-time
                            type: string
                          reason:
                            description: reason is the writer's.
                            maxLength: 4096
                            type: string
                          value:
                            description: value is the item's whole new value.
                            properties:
                              content:
                                description: content is the memory's text. It must
                                  not be blank, and is never trimmed or rewritten.
                                maxLength: 524288
                                type: string
                              json:
                                description: |-
                                  json replaces content and metadata with the text of an object that holds them. It carries
                                  what Kubernetes tools would alter: nulls, long numbers, -0 and control characters.
                                maxLength: 1310720
                                type: string
                              metadata:
                                description: metadata is any JSON value. It grants
                                  nothing.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - action
                        - commandIndex
                        - memoryId
                        type: object
                      maxItems: 8192
                      type: array
                      x-kubernetes-list-type: atomic
                    digest:
                      description: digest identifies the fixed request without holding
                        its text.
                      maxLength: 64
                      type: string
                    messages:
                      description: messages are the appended messages.
                      items:
                        description: 'Message is one entry of a transcript: role and
                          content, or a provider''s format and json.'
                        properties:
                          at:
                            description: at is when it was said, to the second. By
                              default it is the commit's time.
                            format: date-time
                            type: string
                          content:
                            description: content is the text of a plain message. It
                              must not be blank.
                            maxLength: 524288
                            type: string
                          format:
                            description: format is the provider API that json is written
                              for.
                            enum:
                            - openai-chat
                            - openai-responses
                            - anthropic
                            - gemini
                            type: string
                          json:
                            description: |-
                              json is the provider's message as exact JSON text. Without a format it holds the role and
                              content of a plain message whose control characters Kubernetes tools would alter.
                            maxLength: 1310720
                            type: string
                          metadata:
                            description: metadata is any JSON value. No provider sees
                              it.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          metadataJSON:
                            description: |-
                              metadataJSON replaces metadata with its text. It carries what Kubernetes tools would alter:
                              nulls, long numbers, -0 and control characters.
                            maxLength: 1310720
                            type: string
                          redacted:
                            description: redacted marks what a redaction has left.
                              A copy of such a message may keep the mark.
                            type: boolean
                          role:
                            description: role is the speaker of a plain message.
                            enum:
                            - user
                            - assistant
                            - system
                            - developer
                            - tool
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 4096
                      type: array
                      x-kubernetes-list-type: atomic
                    operation:
                      description: operation is the fixed request's.
                      properties:
                        contextId:
                          description: contextId names the run, turn or call that
                            makes the request.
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
                      description: origin is the request's.
                      properties:
                        contextId:
                          description: contextId names the run, turn or call.
                          maxLength: 253
                          type: string
                        parent:
                          description: parent is the name of the Record under which
                            this one belongs.
                          maxLength: 253
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    packedChanges:
                      description: packedChanges is changes as JSON text. It stands
                        in for a long list of a write that was too large for etcd.
                      type: string
                    redactions:
                      description: redactions lists the messages that a redaction
                        really changed.
                      items:
                        description: CommittedRedaction is a message as a redaction
                          left it.
                        properties:
                          index:
                            description: index is the message's.
                            format: int64
                            type: integer
                          message:
                            description: message is what is left.
                            properties:
                              at:
                                description: at is when it was said, to the second.
                                  By default it is the commit's time.
                                format: date-time
                                type: string
                              content:
                                description: content is the text of a plain message.
                                  It must not be blank.
                                maxLength: 524288
                                type: string
                              format:
                                description: format is the provider API that json
                                  is written for.
                                enum:
                                - openai-chat
                                - openai-responses
                                - anthropic
                                - gemini
                                type: string
                              json:
                                description: |-
                                  json is the provider's message as exact JSON text. Without a format it holds the role and
                                  content of a plain message whose control characters Kubernetes tools would alter.
                                maxLength: 1310720
                                type: string
                              metadata:
                                description: metadata is any JSON value. No provider
                                  sees it.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              metadataJSON:
                                description: |-
                                  metadataJSON replaces metadata with its text. It carries what Kubernetes tools would alter:
                                  nulls, long numbers, -0 and control characters.
                                maxLength: 1310720
                                type: string
                              redacted:
                                description: redacted marks what a redaction has left.
                                  A copy of such a message may keep the mark.
                                type: boolean
                              role:
                                description: role is the speaker of a plain message.
                                enum:
                                - user
                                - assistant
                                - system
                                - developer
                                - tool
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          replaced:
                            description: replaced is true if the writer gave the message.
                            type: boolean
                          time:
                            description: time is when the original was appended.
                            format: date-time
                            type: string
                        required:
                        - index
                        - message
                        - time
                        type: object
                      maxItems: 4096
                      type: array
                      x-kubernetes-list-type: atomic
                    requestId:
                      description: requestId is the request's.
                      maxLength: 253
                      type: string
                    retracted:
                      description: retracted is the indexes whose messages the commit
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
                      description: sequence is the entity's sequence after it.
                      format: int64
                      type: integer
                    staged:
                      description: |-
                        staged names the Page that holds the request, if that was too large for etcd.
                        The commit's values, reasons and messages are then empty.
                      maxLength: 253
                      type: string
                    start:
                      description: start is the number of messages that the Transcript
                        had before the commit.
                      format: int64
                      type: integer
                    startSegment:
                      description: startSegment is the segment that the commit started.
                      properties:
                        at:
                          description: 'at is the index of the segment''s first message:
                            one of the active segment, but not its first.'
                          format: int64
                          type: integer
                      required:
                      - at
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    startSequence:
                      description: startSequence is the entity's sequence before the
                        commit.
                      format: int64
                      type: integer
                    time:
                      description: time is when the commit was admitted.
                      format: date-time
                      type: string
                    user:
                      description: user is the authenticated writer, or the creator
                        of the command object.
                      maxLength: 4096
                      type: string
                  required:
                  - sequence
                  - startSequence
                  - time
                  type: object
                maxItems: 16384
                type: array
                x-kubernetes-list-type: atomic
              lastWriteAt:
                description: lastWriteAt is what spec.ttlSecondsAfterLastWrite counts
                  from. It is kept only while that is set.
                format: date-time
                type: string
              moving:
                description: moving is true from a change of spec.storage until the
                  Pages are in that place and no other.
                type: boolean
              name:
                description: name is the name under which the entity's Pages and Records
                  are stored.
                maxLength: 253
                type: string
              pendingContract:
                description: pendingContract is the contract that spec names, while
                  items are still to be checked against it.
                properties:
                  digest:
                    description: digest covers the contract's schema and rules. The
                      built-in contract has none.
                    maxLength: 64
                    type: string
                  key:
                    description: key is the contract's spec.key.
                    maxLength: 200
                    type: string
                  since:
                    description: since is the sequence after which every write has
                      passed it.
                    format: int64
                    type: integer
                  version:
                    description: version is the contract's spec.version.
                    format: int32
                    type: integer
                required:
                - key
                - since
                - version
                type: object
              restoredAt:
                description: restoredAt is the sequence at which the entity was last
                  restored. No Record is made up to it.
                format: int64
                type: integer
              restoring:
                description: restoring is true until the Pages and contract of a restored
                  entity have arrived and verify.
                type: boolean
              retracted:
                description: retracted is the number of retracted messages. It and
                  bytes take in a retraction when that is folded.
                format: int64
                type: integer
              root:
                description: root is the name of the archive's root Page. It is empty
                  until the first fold.
                maxLength: 253
                type: string
              segmentStart:
                description: segmentStart is the index at which the active segment
                  of a Transcript starts.
                format: int64
                type: integer
              sequence:
                description: sequence rises by one for each changed item, and for
                  each request that changes a Transcript.
                format: int64
                type: integer
              staged:
                description: staged is the number of the last staged request that
                  was committed or given up. Only the next can commit.
                format: int64
                type: integer
              stay:
                description: |-
                  stay counts the times that the Pages have left the bucket, or a move there was called off.
                  Each stay has keys of its own, so that a late delete of the last one's cannot reach the next one's.
                format: int64
                type: integer
              unrecorded:
                description: unrecorded is the last sequence that was folded while
                  its Record could not be written.
                format: int64
                type: integer
              vectors:
                description: vectors is set while the archive may hold vectors.
                properties:
                  dimensions:
                    description: dimensions is the length of the model's vectors,
                      once it has made one.
                    format: int32
                    type: integer
                  model:
                    description: model is a digest of the model's name and prefix.
                      It is empty while the vectors are being removed.
                    maxLength: 64
                    type: string
                  sequence:
                    description: sequence is the last at which every text had its
                      vector.
                    format: int64
                    type: integer
                type: object
            required:
            - count
            - format
            - id
            - name
            - sequence
            type: object
            x-kubernetes-map-type: atomic
          status:
            description: status reports on upkeep.
            properties:
              conditions:
                description: |-
                  conditions are Ready, Folded, Recorded, Erased and, for Memories, ContractSatisfied;
                  Reconciling and Stalled appear while they are true, Moved while it is false, and Embedded with search.semantic.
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
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              settled:
                description: |-
                  settled is where the entity last stood idle, with no upkeep left to do. A write outdates it and does not
                  remove it.
                properties:
                  fold:
                    description: fold is the number of the fold that emptied the journal.
                      Every delete up to it is erased.
                    format: int64
                    type: integer
                  historyLimit:
                    description: historyLimit is the limit to which the Records were
                      pruned.
                    format: int32
                    type: integer
                  historyTTLSeconds:
                    description: historyTTLSeconds is the age to which they were pruned.
                    format: int32
                    type: integer
                  oldestRecord:
                    description: oldestRecord is the time of the oldest Record that
                      is left, if they are pruned by age.
                    format: date-time
                    type: string
                  pages:
                    description: pages is the number of Pages, all of them in use.
                    format: int32
                    type: integer
                  time:
                    description: time is when the upkeep ended.
                    format: date-time
                    type: string
                  uid:
                    description: uid is the head's, so that a status which was copied
                      to another head says nothing.
                    maxLength: 128
                    type: string
                required:
                - fold
                - historyLimit
                - pages
                - time
                - uid
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: Mnemo's webhook did not handle this write; check that the manager
            and its webhook configuration are installed
          rule: has(self.state) && !has(self.requests)
    served: true
    storage: true
    subresources:
      status: {}
