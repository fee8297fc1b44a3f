---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: views.mnemo.dev
spec:
  group: mnemo.dev
  names:
    categories:
    - mnemo
    kind: View
    listKind: ViewList
    plural: views
    singular: view
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.count
      name: Entries
      type: integer
    - jsonPath: .status.tokens
      name: Tokens
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.dropped
      name: Dropped
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          View assembles entries of Memories, Transcripts and ConfigMaps for a model call. It owns no content.
          Whoever changes its spec needs get on each source; whoever can read it reads its entries.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          capture:
            description: capture is the answer to a dry-run create in the mode Inline.
              It is never stored.
            properties:
              awaited:
                description: |-
                  awaited names the sources of a restored Once View that have not been restored yet.
                  Their entries may turn out to have been deleted.
                items:
                  maxLength: 253
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              basis:
                description: basis says which versions of the View and its sources
                  the entries come from.
                properties:
                  sources:
                    description: sources has one element for each of spec.sources.
                    items:
                      description: SourceBasis identifies a state of one source.
                      properties:
                        id:
                          description: id is an entity's state.id or a ConfigMap's
                            uid.
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name in the View.
                          maxLength: 253
                          type: string
                        scope:
                          description: scope is "whole", or "keys:" and a digest of
                            the source's keys.
                          maxLength: 64
                          type: string
                        version:
                          description: version is an entity's sequence or a ConfigMap's
                            resourceVersion.
                          format: int64
                          type: integer
                      required:
                      - id
                      - name
                      - scope
                      - version
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  viewRevision:
                    description: viewRevision is the View's metadata.generation, or
                      0 if it is not stored.
                    format: int64
                    type: integer
                  viewUID:
                    description: viewUID is the View's metadata.uid. A View that is
                      not stored has none.
                    maxLength: 36
                    type: string
                required:
                - sources
                - viewRevision
                type: object
                x-kubernetes-map-type: atomic
              count:
                description: count is the number of entries.
                format: int64
                type: integer
              dropped:
                description: dropped is the number of selected entries that the budget
                  left out.
                format: int64
                type: integer
              entries:
                description: entries are the members, then each source's selection.
                  Together they take at most 1 MiB.
                items:
                  description: 'Entry is one value of a capture: a memory, a message
                    or a ConfigMap''s value.'
                  properties:
                    at:
                      description: at is when a memory or a message happened.
                      format: date-time
                      type: string
                    clipped:
                      description: clipped marks an entry that budget.maxEntryTokens
                        has cut down. It has no etag.
                      type: boolean
                    content:
                      description: content is the text, unless json holds it.
                      maxLength: 1048576
                      type: string
                    erased:
                      description: |-
                        erased is true if the entry was deleted, redacted or retracted after a Once View captured it.
                        It then has no value.
                      type: boolean
                    etag:
                      description: etag is a memory's, for a change's ifMatch.
                      maxLength: 64
                      type: string
                    expiresAt:
                      description: expiresAt is when a memory is deleted.
                      format: date-time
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
                        json is a provider's message as exact JSON text. Without a format it is the text of an object with
                        content, and metadata or role, which Kubernetes tools would have altered as plain fields.
                      maxLength: 1048576
                      type: string
                    key:
                      description: key names the entry in its source. For a memory
                        it is the item's key if it has one, and otherwise its id.
                      maxLength: 253
                      type: string
                    meaningScore:
                      description: meaningScore is the rest.
                      maxLength: 32
                      type: string
                    memoryId:
                      description: memoryId is a memory's id.
                      maxLength: 36
                      type: string
                    metadata:
                      description: metadata is a memory's, unless json holds it, or
                        a message's, unless metadataJSON holds it.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    metadataJSON:
                      description: metadataJSON is the text of a message's metadata,
                        which Kubernetes tools would have altered as a plain field.
                      maxLength: 1048576
                      type: string
                    redacted:
                      description: redacted marks what a redaction has left of a message.
                      type: boolean
                    role:
                      description: role is a message's speaker. For a provider's message
                        it is derived.
                      enum:
                      - user
                      - assistant
                      - system
                      - developer
                      - tool
                      type: string
                    score:
                      description: score is a search hit's relevance, as a decimal
                        number. Higher is better.
                      maxLength: 32
                      type: string
                    source:
                      description: source is a name in spec.sources.
                      maxLength: 253
                      type: string
                    wordScore:
                      description: wordScore is the part of score that words gave,
                        if the search also went by meaning.
                      maxLength: 32
                      type: string
                  required:
                  - key
                  - source
                  type: object
                maxItems: 32768
                type: array
                x-kubernetes-list-type: atomic
              tokens:
                description: tokens is what the entries count against the budget.
                  Without a budget nothing is counted.
                format: int64
                type: integer
              wordsOnly:
                description: wordsOnly lists the sources whose search should have
                  gone by meaning too, and did not, or not for every text.
                items:
                  description: WordsOnly says that some or all of a source with spec.search.semantic
                    was searched by its words alone.
                  properties:
                    count:
                      description: count is the number of texts that have no vector,
                        if the reason is Backlog.
                      format: int64
                      type: integer
                    message:
                      description: message says the same to a person.
                      maxLength: 1024
                      type: string
                    reason:
                      description: reason is Backlog, EmbedderUnavailable or NoEmbedder.
                      maxLength: 64
                      type: string
                    source:
                      description: source is a name in spec.sources, or the name of
                        the entity that was searched.
                      maxLength: 253
                      type: string
                  required:
                  - message
                  - reason
                  - source
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
          expected:
            description: |-
              expected makes an update conditional: it is refused unless the View and every source are still
              at this basis, even if it changes nothing. It is never stored.
            properties:
              sources:
                description: sources has one element for each of spec.sources.
                items:
                  description: SourceBasis identifies a state of one source.
                  properties:
                    id:
                      description: id is an entity's state.id or a ConfigMap's uid.
                      maxLength: 253
                      type: string
                    name:
                      description: name is the source's name in the View.
                      maxLength: 253
                      type: string
                    scope:
                      description: scope is "whole", or "keys:" and a digest of the
                        source's keys.
                      maxLength: 64
                      type: string
                    version:
                      description: version is an entity's sequence or a ConfigMap's
                        resourceVersion.
                      format: int64
                      type: integer
                  required:
                  - id
                  - name
                  - scope
                  - version
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              viewRevision:
                description: viewRevision is the View's metadata.generation, or 0
                  if it is not stored.
                format: int64
                type: integer
              viewUID:
                description: viewUID is the View's metadata.uid. A View that is not
                  stored has none.
                maxLength: 36
                type: string
            required:
            - sources
            - viewRevision
            type: object
            x-kubernetes-map-type: atomic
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
          restored:
            description: |-
              restored holds the capture of a Once View that was created from a dump, until the manager has moved it
              to status. Only Mnemo writes it.
            properties:
              awaited:
                description: |-
                  awaited names the sources of a restored Once View that have not been restored yet.
                  Their entries may turn out to have been deleted.
                items:
                  maxLength: 253
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              basis:
                description: basis says which versions of the View and its sources
                  the entries come from.
                properties:
                  sources:
                    description: sources has one element for each of spec.sources.
                    items:
                      description: SourceBasis identifies a state of one source.
                      properties:
                        id:
                          description: id is an entity's state.id or a ConfigMap's
                            uid.
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name in the View.
                          maxLength: 253
                          type: string
                        scope:
                          description: scope is "whole", or "keys:" and a digest of
                            the source's keys.
                          maxLength: 64
                          type: string
                        version:
                          description: version is an entity's sequence or a ConfigMap's
                            resourceVersion.
                          format: int64
                          type: integer
                      required:
                      - id
                      - name
                      - scope
                      - version
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  viewRevision:
                    description: viewRevision is the View's metadata.generation, or
                      0 if it is not stored.
                    format: int64
                    type: integer
                  viewUID:
                    description: viewUID is the View's metadata.uid. A View that is
                      not stored has none.
                    maxLength: 36
                    type: string
                required:
                - sources
                - viewRevision
                type: object
                x-kubernetes-map-type: atomic
              count:
                description: count is the number of entries.
                format: int64
                type: integer
              dropped:
                description: dropped is the number of selected entries that the budget
                  left out.
                format: int64
                type: integer
              entries:
                description: entries are the members, then each source's selection.
                  Together they take at most 1 MiB.
                items:
                  description: 'Entry is one value of a capture: a memory, a message
                    or a ConfigMap''s value.'
                  properties:
                    at:
                      description: at is when a memory or a message happened.
                      format: date-time
                      type: string
                    clipped:
                      description: clipped marks an entry that budget.maxEntryTokens
                        has cut down. It has no etag.
                      type: boolean
                    content:
                      description: content is the text, unless json holds it.
                      maxLength: 1048576
                      type: string
                    erased:
                      description: |-
                        erased is true if the entry was deleted, redacted or retracted after a Once View captured it.
                        It then has no value.
                      type: boolean
                    etag:
                      description: etag is a memory's, for a change's ifMatch.
                      maxLength: 64
                      type: string
                    expiresAt:
                      description: expiresAt is when a memory is deleted.
                      format: date-time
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
                        json is a provider's message as exact JSON text. Without a format it is the text of an object with
                        content, and metadata or role, which Kubernetes tools would have altered as plain fields.
                      maxLength: 1048576
                      type: string
                    key:
                      description: key names the entry in its source. For a memory
                        it is the item's key if it has one, and otherwise its id.
                      maxLength: 253
                      type: string
                    meaningScore:
                      description: meaningScore is the rest.
                      maxLength: 32
                      type: string
                    memoryId:
                      description: memoryId is a memory's id.
                      maxLength: 36
                      type: string
                    metadata:
                      description: metadata is a memory's, unless json holds it, or
                        a message's, unless metadataJSON holds it.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    metadataJSON:
                      description: metadataJSON is the text of a message's metadata,
                        which Kubernetes tools would have altered as a plain field.
                      maxLength: 1048576
                      type: string
                    redacted:
                      description: redacted marks what a redaction has left of a message.
                      type: boolean
                    role:
                      description: role is a message's speaker. For a provider's message
                        it is derived.
                      enum:
                      - user
                      - assistant
                      - system
                      - developer
                      - tool
                      type: string
                    score:
                      description: score is a search hit's relevance, as a decimal
                        number. Higher is better.
                      maxLength: 32
                      type: string
                    source:
                      description: source is a name in spec.sources.
                      maxLength: 253
                      type: string
                    wordScore:
                      description: wordScore is the part of score that words gave,
                        if the search also went by meaning.
                      maxLength: 32
                      type: string
                  required:
                  - key
                  - source
                  type: object
                maxItems: 32768
                type: array
                x-kubernetes-list-type: atomic
              tokens:
                description: tokens is what the entries count against the budget.
                  Without a budget nothing is counted.
                format: int64
                type: integer
              wordsOnly:
                description: wordsOnly lists the sources whose search should have
                  gone by meaning too, and did not, or not for every text.
                items:
                  description: WordsOnly says that some or all of a source with spec.search.semantic
                    was searched by its words alone.
                  properties:
                    count:
                      description: count is the number of texts that have no vector,
                        if the reason is Backlog.
                      format: int64
                      type: integer
                    message:
                      description: message says the same to a person.
                      maxLength: 1024
                      type: string
                    reason:
                      description: reason is Backlog, EmbedderUnavailable or NoEmbedder.
                      maxLength: 64
                      type: string
                    source:
                      description: source is a name in spec.sources, or the name of
                        the entity that was searched.
                      maxLength: 253
                      type: string
                  required:
                  - message
                  - reason
                  - source
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
          spec:
            description: spec says what the View shows. Mnemo never writes it.
            properties:
              budget:
                description: |-
                  budget drops the oldest or lowest-ranked selected entries until the rest fit.
                  If a Transcript's newest turn does not, the View is TooLarge.
                properties:
                  maxEntryTokens:
                    description: maxEntryTokens clips each entry that counts more,
                      and marks the place. By default none is clipped.
                    format: int32
                    minimum: 16
                    type: integer
                  tokens:
                    description: tokens is the most that the entries may count, by
                      the tokenizer o200k_base.
                    format: int64
                    minimum: 1
                    type: integer
                required:
                - tokens
                type: object
                x-kubernetes-preserve-unknown-fields: true
              exclude:
                description: exclude lists entries that no select may yield. Excluding
                  a message excludes its tool group.
                items:
                  description: Member names one entry of a source.
                  properties:
                    key:
                      description: key is an item's key or id, a message's index as
                        a string, or a ConfigMap's key.
                      maxLength: 253
                      type: string
                    optional:
                      description: optional leaves a member out while its source has
                        no such entry. The source itself must exist.
                      type: boolean
                    source:
                      description: source is a name in spec.sources.
                      maxLength: 253
                      type: string
                  required:
                  - key
                  - source
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              members:
                description: |-
                  members are entries chosen one by one, in order. A budget never drops them, and a missing one is an error
                  unless it is optional.
                items:
                  description: Member names one entry of a source.
                  properties:
                    key:
                      description: key is an item's key or id, a message's index as
                        a string, or a ConfigMap's key.
                      maxLength: 253
                      type: string
                    optional:
                      description: optional leaves a member out while its source has
                        no such entry. The source itself must exist.
                      type: boolean
                    source:
                      description: source is a name in spec.sources.
                      maxLength: 253
                      type: string
                  required:
                  - key
                  - source
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              mode:
                default: Live
                description: |-
                  mode is Live to follow the sources, Once to keep the first capture, or Inline to get the
                  capture in the answer to a dry-run create.
                enum:
                - Live
                - Once
                - Inline
                type: string
              sources:
                description: sources are where entries come from. They need not exist
                  yet.
                items:
                  description: 'ViewSource names one source: exactly one of memories,
                    transcript, configMap and external.'
                  properties:
                    configMap:
                      description: configMap is a ConfigMap. Its entries are those
                        of data, in the order of their keys.
                      properties:
                        id:
                          description: 'id pins the source, so that a namesake is
                            not taken for it: an entity''s state.id or a ConfigMap''s
                            uid.'
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name.
                          maxLength: 253
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    external:
                      description: external is a source that a Go program supplies.
                        Only that program can capture the View.
                      properties:
                        id:
                          description: 'id pins the source, so that a namesake is
                            not taken for it: an entity''s state.id or a ConfigMap''s
                            uid.'
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name.
                          maxLength: 253
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    keys:
                      description: keys limits the source to these entries, in this
                        order. By default it is whole.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 4096
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    memories:
                      description: memories is a Memories. An item's key is its own
                        key or its id, and items are in the order of creation.
                      properties:
                        id:
                          description: 'id pins the source, so that a namesake is
                            not taken for it: an entity''s state.id or a ConfigMap''s
                            uid.'
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name.
                          maxLength: 253
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: name is how members and entries refer to the source.
                      maxLength: 253
                      type: string
                    select:
                      description: select adds entries by rule. Without it the source
                        gives only its members.
                      properties:
                        activeSegment:
                          description: activeSegment keeps the messages of a Transcript's
                            active segment.
                          type: boolean
                        all:
                          description: all chooses every entry.
                          type: boolean
                        keepSystem:
                          description: |-
                            keepSystem adds the system and developer messages that a Transcript starts with, wherever the window is.
                            They do not count against last, and a budget never drops them.
                          type: boolean
                        last:
                          description: last keeps at most this many entries from the
                            end.
                          format: int32
                          minimum: 0
                          type: integer
                        range:
                          description: range keeps the entries at some positions.
                            A tool group belongs to the range in which it starts.
                          properties:
                            count:
                              description: count is the number of positions. Those
                                past the end yield nothing.
                              format: int64
                              minimum: 0
                              type: integer
                            start:
                              description: start is the first position, counted from
                                0.
                              format: int64
                              minimum: 0
                              type: integer
                          required:
                          - count
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        search:
                          description: search keeps the entries that best match a
                            query, best first.
                          properties:
                            halfLife:
                              description: halfLife takes the place of the entity's
                                spec.search.halfLife. With 0, age does not count.
                              maxLength: 32
                              type: string
                            limit:
                              description: 'limit is the greatest number of hits:
                                10 by default.'
                              format: int32
                              maximum: 1000
                              minimum: 1
                              type: integer
                            query:
                              description: query is plain text, with no operators.
                              maxLength: 4096
                              type: string
                          required:
                          - query
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        startOnUser:
                          description: startOnUser makes a Transcript's window start
                            with something that the user said, by taking whole turns.
                          type: boolean
                        where:
                          description: |-
                            where is a CEL expression over self, which has key, content, metadata and at, and a message's role and index.
                            An entry for which it fails, such as on a missing field, is not selected.
                          maxLength: 4096
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    transcript:
                      description: transcript is a Transcript. A message's key is
                        its index, in decimal.
                      properties:
                        id:
                          description: 'id pins the source, so that a namesake is
                            not taken for it: an entity''s state.id or a ConfigMap''s
                            uid.'
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name.
                          maxLength: 253
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            required:
            - sources
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: -1
            description: status holds the capture of a Live or Once View. Only the
              manager writes it.
            properties:
              awaited:
                description: |-
                  awaited names the sources of a restored Once View that have not been restored yet.
                  Their entries may turn out to have been deleted.
                items:
                  maxLength: 253
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              basis:
                description: basis says which versions of the View and its sources
                  the entries come from.
                properties:
                  sources:
                    description: sources has one element for each of spec.sources.
                    items:
                      description: SourceBasis identifies a state of one source.
                      properties:
                        id:
                          description: id is an entity's state.id or a ConfigMap's
                            uid.
                          maxLength: 253
                          type: string
                        name:
                          description: name is the source's name in the View.
                          maxLength: 253
                          type: string
                        scope:
                          description: scope is "whole", or "keys:" and a digest of
                            the source's keys.
                          maxLength: 64
                          type: string
                        version:
                          description: version is an entity's sequence or a ConfigMap's
                            resourceVersion.
                          format: int64
                          type: integer
                      required:
                      - id
                      - name
                      - scope
                      - version
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  viewRevision:
                    description: viewRevision is the View's metadata.generation, or
                      0 if it is not stored.
                    format: int64
                    type: integer
                  viewUID:
                    description: viewUID is the View's metadata.uid. A View that is
                      not stored has none.
                    maxLength: 36
                    type: string
                required:
                - sources
                - viewRevision
                type: object
                x-kubernetes-map-type: atomic
              conditions:
                description: conditions holds Ready, which means complete at basis;
                  Reconciling and Stalled appear while they are true.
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
              count:
                description: count is the number of entries.
                format: int64
                type: integer
              dropped:
                description: dropped is the number of selected entries that the budget
                  left out.
                format: int64
                type: integer
              entries:
                description: entries are the members, then each source's selection.
                  Together they take at most 1 MiB.
                items:
                  description: 'Entry is one value of a capture: a memory, a message
                    or a ConfigMap''s value.'
                  properties:
                    at:
                      description: at is when a memory or a message happened.
                      format: date-time
                      type: string
                    clipped:
                      description: clipped marks an entry that budget.maxEntryTokens
                        has cut down. It has no etag.
                      type: boolean
                    content:
                      description: content is the text, unless json holds it.
                      maxLength: 1048576
                      type: string
                    erased:
                      description: |-
                        erased is true if the entry was deleted, redacted or retracted after a Once View captured it.
                        It then has no value.
                      type: boolean
                    etag:
                      description: etag is a memory's, for a change's ifMatch.
                      maxLength: 64
                      type: string
                    expiresAt:
                      description: expiresAt is when a memory is deleted.
                      format: date-time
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
                        json is a provider's message as exact JSON text. Without a format it is the text of an object with
                        content, and metadata or role, which Kubernetes tools would have altered as plain fields.
                      maxLength: 1048576
                      type: string
                    key:
                      description: key names the entry in its source. For a memory
                        it is the item's key if it has one, and otherwise its id.
                      maxLength: 253
                      type: string
                    meaningScore:
                      description: meaningScore is the rest.
                      maxLength: 32
                      type: string
                    memoryId:
                      description: memoryId is a memory's id.
                      maxLength: 36
                      type: string
                    metadata:
                      description: metadata is a memory's, unless json holds it, or
                        a message's, unless metadataJSON holds it.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    metadataJSON:
                      description: metadataJSON is the text of a message's metadata,
                        which Kubernetes tools would have altered as a plain field.
                      maxLength: 1048576
                      type: string
                    redacted:
                      description: redacted marks what a redaction has left of a message.
                      type: boolean
                    role:
                      description: role is a message's speaker. For a provider's message
                        it is derived.
                      enum:
                      - user
                      - assistant
                      - system
                      - developer
                      - tool
                      type: string
                    score:
                      description: score is a search hit's relevance, as a decimal
                        number. Higher is better.
                      maxLength: 32
                      type: string
                    source:
                      description: source is a name in spec.sources.
                      maxLength: 253
                      type: string
                    wordScore:
                      description: wordScore is the part of score that words gave,
                        if the search also went by meaning.
                      maxLength: 32
                      type: string
                  required:
                  - key
                  - source
                  type: object
                maxItems: 32768
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation that the status
                  describes.
                format: int64
                type: integer
              tokens:
                description: tokens is what the entries count against the budget.
                  Without a budget nothing is counted.
                format: int64
                type: integer
              wordsOnly:
                description: wordsOnly lists the sources whose search should have
                  gone by meaning too, and did not, or not for every text.
                items:
                  description: WordsOnly says that some or all of a source with spec.search.semantic
                    was searched by its words alone.
                  properties:
                    count:
                      description: count is the number of texts that have no vector,
                        if the reason is Backlog.
                      format: int64
                      type: integer
                    message:
                      description: message says the same to a person.
                      maxLength: 1024
                      type: string
                    reason:
                      description: reason is Backlog, EmbedderUnavailable or NoEmbedder.
                      maxLength: 64
                      type: string
                    source:
                      description: source is a name in spec.sources, or the name of
                        the entity that was searched.
                      maxLength: 253
                      type: string
                  required:
                  - message
                  - reason
                  - source
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: Mnemo's webhook did not handle this write; check that the manager
            and its webhook configuration are installed
          rule: '!has(self.expected) && has(self.capture) == (self.spec.mode == ''Inline'')'
    served: true
    storage: true
    subresources:
      status: {}
