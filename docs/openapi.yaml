openapi: 3.0.3
info:
  description: Served by the Kubernetes API server. http.md explains the routes, and
    api.md the fields of requests and Views. `make generate` writes this file.
  title: Mnemo's data API
  version: v1alpha1
paths:
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/captures:
    post:
      description: Needs the verb create on captures.
      operationId: captureSpec
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - description: Add the entries as a request to this provider.
        in: query
        name: format
        schema:
          $ref: '#/components/schemas/Format'
      - description: For anthropic, keep signed thinking in any case.
        in: query
        name: keepThinking
        schema:
          description: For anthropic, keep signed thinking in any case.
          type: boolean
      requestBody:
        content:
          application/json:
            example:
              format: anthropic
              spec:
                budget:
                  tokens: 4000
                sources:
                - memories:
                    name: zoe
                  name: facts
                  select:
                    all: true
                - name: chat
                  select:
                    last: 20
                  transcript:
                    name: zoe
            schema:
              $ref: '#/components/schemas/CaptureRequest'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CaptureAnswer'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Capture a spec that is not stored. The caller must be allowed to read
        each source.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/changes:
    post:
      description: Needs the verb create on memories/changes.
      operationId: applyChanges
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Create a missing entity, which needs the verb create.
        in: query
        name: create
        schema:
          description: Create a missing entity, which needs the verb create.
          type: boolean
      - description: The labels of a created entity, as in user=zoe,app=shop.
        in: query
        name: labels
        schema:
          description: The labels of a created entity, as in user=zoe,app=shop.
          type: string
      - description: The spec.storage of a created entity.
        in: query
        name: storage
        schema:
          $ref: '#/components/schemas/Storage'
      - description: Add the outcome, which has the request's receipt, to the answer.
        in: query
        name: outcome
        schema:
          description: Add the outcome, which has the request's receipt, to the answer.
          type: boolean
      requestBody:
        content:
          application/json:
            example:
              changes:
              - action: put
                key: drink
                value:
                  content: Likes tea.
                  metadata:
                    topic: food
              operation:
                contextId: turn-1
                position: remember
            schema:
              $ref: '#/components/schemas/ChangesRequest'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChangesAnswer'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Create, update and delete items, all or none.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/head:
    get:
      description: Needs the verb get on memories/head.
      operationId: getMemoriesHead
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OpenObject'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Read the head, for a client that reads Pages itself.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/items:
    get:
      description: Needs the verb get on memories/items.
      operationId: getItems
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Read just the item with this key.
        in: query
        name: key
        schema:
          description: Read just the item with this key.
          type: string
      - description: Read just the item with this id.
        in: query
        name: id
        schema:
          description: Read just the item with this id.
          type: string
      - description: The most items on a page; 100 by default.
        in: query
        name: limit
        schema:
          description: The most items on a page; 100 by default.
          maximum: 1000
          minimum: 1
          type: integer
      - description: The continue of the page before.
        in: query
        name: continue
        schema:
          description: The continue of the page before.
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Items'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Read one item, or a page of them in the order of creation.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/log:
    get:
      description: Needs the verb get on memories/log.
      operationId: followMemories
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Start with the commit after this sequence, not a baseline.
        in: query
        name: after
        schema:
          description: Start with the commit after this sequence, not a baseline.
          minimum: 0
          type: integer
      - description: End the feed after this long.
        in: query
        name: timeoutSeconds
        schema:
          description: End the feed after this long.
          minimum: 1
          type: integer
      - description: The id of the last event that was read. It overrides after.
        in: header
        name: Last-Event-ID
        schema:
          description: The id of the last event that was read. It overrides after.
          type: string
      responses:
        "200":
          content:
            text/event-stream:
              schema:
                properties:
                  data:
                    type: string
                  event:
                    type: string
                  id:
                    type: string
                required:
                - data
                type: object
          description: The data of each event is an Event. An event named error holds
            a Status, and is the last.
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Follow the commits, as server-sent events.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/mcp:
    post:
      description: Needs the verb create on memories/mcp.
      operationId: callMCP
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Create a missing entity, which needs the verb create.
        in: query
        name: create
        schema:
          description: Create a missing entity, which needs the verb create.
          type: boolean
      - description: The labels of a created entity, as in user=zoe,app=shop.
        in: query
        name: labels
        schema:
          description: The labels of a created entity, as in user=zoe,app=shop.
          type: string
      - description: The spec.storage of a created entity.
        in: query
        name: storage
        schema:
          $ref: '#/components/schemas/Storage'
      - description: A Transcript to serve too.
        in: query
        name: transcript
        schema:
          description: A Transcript to serve too.
          type: string
      - description: Offer no tool that writes.
        in: query
        name: readOnly
        schema:
          description: Offer no tool that writes.
          type: boolean
      - description: Also offer the tools that redact and retract messages.
        in: query
        name: allowRedact
        schema:
          description: Also offer the tools that redact and retract messages.
          type: boolean
      requestBody:
        content:
          application/json:
            example:
              id: 1
              jsonrpc: "2.0"
              method: tools/call
              params:
                arguments:
                  query: tea
                name: recall
            schema:
              $ref: '#/components/schemas/OpenObject'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OpenObject'
          description: OK
        "202":
          description: Accepted
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Take one message of the Model Context Protocol, over Streamable HTTP.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/pages/{page}:
    delete:
      description: Needs the verb delete on memories/pages.
      operationId: deleteMemoriesPage
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - in: path
        name: page
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: The id of the entity that was being restored.
        in: query
        name: id
        required: true
        schema:
          description: The id of the entity that was being restored.
          type: string
      responses:
        "200":
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Delete an unused Page from the bucket. The caller also needs the verb
        restore on the entity.
    get:
      description: Needs the verb get on memories/pages.
      operationId: getMemoriesPage
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - in: path
        name: page
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OpenObject'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Read one of the entity's Pages.
    post:
      description: Needs the verb create on memories/pages.
      operationId: putMemoriesPage
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - in: path
        name: page
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      requestBody:
        content:
          application/json:
            example:
              data: |
                {"format":1,"height":0}
              subject:
                id: 0193a000-0000-7000-8000-000000000000
                kind: Memories
                name: zoe
            schema:
              $ref: '#/components/schemas/PageSpec'
        required: true
      responses:
        "200":
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Store a Page of a restore in the bucket. The caller also needs the
        verb restore on the entity.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/receipts:
    get:
      description: Needs the verb get on memories/receipts.
      operationId: getMemoriesReceipt
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: The operation's contextId.
        in: query
        name: contextId
        required: true
        schema:
          description: The operation's contextId.
          type: string
      - description: The operation's position.
        in: query
        name: position
        required: true
        schema:
          description: The operation's position.
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Look up the receipt of an operation.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/memories/{name}/search:
    post:
      description: Needs the verb create on memories/search.
      operationId: searchMemories
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      requestBody:
        content:
          application/json:
            example:
              limit: 3
              query: tea
              where: self.metadata.topic == 'food'
            schema:
              $ref: '#/components/schemas/Search'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Hits'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Find what best matches some words.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/searches:
    post:
      description: Needs the verb create on searches.
      operationId: searchAcross
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      requestBody:
        content:
          application/json:
            example:
              kind: Transcript
              query: order
              selector: user=zoe
            schema:
              $ref: '#/components/schemas/SearchAcross'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NamedHits'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Search the entities that match a label selector, as far as the caller
        may search each.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/head:
    get:
      description: Needs the verb get on transcripts/head.
      operationId: getTranscriptHead
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OpenObject'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Read the head, for a client that reads Pages itself.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/log:
    get:
      description: Needs the verb get on transcripts/log.
      operationId: followTranscript
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Start with the commit after this sequence, not a baseline.
        in: query
        name: after
        schema:
          description: Start with the commit after this sequence, not a baseline.
          minimum: 0
          type: integer
      - description: End the feed after this long.
        in: query
        name: timeoutSeconds
        schema:
          description: End the feed after this long.
          minimum: 1
          type: integer
      - description: The id of the last event that was read. It overrides after.
        in: header
        name: Last-Event-ID
        schema:
          description: The id of the last event that was read. It overrides after.
          type: string
      responses:
        "200":
          content:
            text/event-stream:
              schema:
                properties:
                  data:
                    type: string
                  event:
                    type: string
                  id:
                    type: string
                required:
                - data
                type: object
          description: The data of each event is an Event. An event named error holds
            a Status, and is the last.
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Follow the commits, as server-sent events.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/messages:
    get:
      description: Needs the verb get on transcripts/messages.
      operationId: getMessages
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Read this many messages from the end.
        in: query
        name: last
        schema:
          description: Read this many messages from the end.
          minimum: 0
          type: integer
      - description: The first index to read; 0 by default.
        in: query
        name: start
        schema:
          description: The first index to read; 0 by default.
          minimum: 0
          type: integer
      - description: How many indexes to read; all by default.
        in: query
        name: count
        schema:
          description: How many indexes to read; all by default.
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Messages'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Read the last messages, or a range of them.
    post:
      description: Needs the verb create on transcripts/messages.
      operationId: appendMessages
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Create a missing entity, which needs the verb create.
        in: query
        name: create
        schema:
          description: Create a missing entity, which needs the verb create.
          type: boolean
      - description: The labels of a created entity, as in user=zoe,app=shop.
        in: query
        name: labels
        schema:
          description: The labels of a created entity, as in user=zoe,app=shop.
          type: string
      - description: The spec.storage of a created entity.
        in: query
        name: storage
        schema:
          $ref: '#/components/schemas/Storage'
      - description: Add the outcome, which has the request's receipt, to the answer.
        in: query
        name: outcome
        schema:
          description: Add the outcome, which has the request's receipt, to the answer.
          type: boolean
      requestBody:
        content:
          application/json:
            example:
              messages:
              - content: Where is my order?
                role: user
              - format: openai-chat
                message:
                  content: It ships today.
                  role: assistant
            schema:
              $ref: '#/components/schemas/MessagesRequest'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MessagesAnswer'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Append messages, all or none, or start a segment.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/pages/{page}:
    delete:
      description: Needs the verb delete on transcripts/pages.
      operationId: deleteTranscriptPage
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - in: path
        name: page
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: The id of the entity that was being restored.
        in: query
        name: id
        required: true
        schema:
          description: The id of the entity that was being restored.
          type: string
      responses:
        "200":
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Delete an unused Page from the bucket. The caller also needs the verb
        restore on the entity.
    get:
      description: Needs the verb get on transcripts/pages.
      operationId: getTranscriptPage
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - in: path
        name: page
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OpenObject'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Read one of the entity's Pages.
    post:
      description: Needs the verb create on transcripts/pages.
      operationId: putTranscriptPage
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - in: path
        name: page
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      requestBody:
        content:
          application/json:
            example:
              data: |
                {"format":1,"height":0}
              subject:
                id: 0193a000-0000-7000-8000-000000000000
                kind: Transcript
                name: zoe
            schema:
              $ref: '#/components/schemas/PageSpec'
        required: true
      responses:
        "200":
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Store a Page of a restore in the bucket. The caller also needs the
        verb restore on the entity.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/receipts:
    get:
      description: Needs the verb get on transcripts/receipts.
      operationId: getTranscriptReceipt
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: The operation's contextId.
        in: query
        name: contextId
        required: true
        schema:
          description: The operation's contextId.
          type: string
      - description: The operation's position.
        in: query
        name: position
        required: true
        schema:
          description: The operation's position.
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Look up the receipt of an operation.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/redactions:
    post:
      description: Needs the verb create on transcripts/redactions.
      operationId: redactMessages
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Create a missing entity, which needs the verb create.
        in: query
        name: create
        schema:
          description: Create a missing entity, which needs the verb create.
          type: boolean
      - description: The labels of a created entity, as in user=zoe,app=shop.
        in: query
        name: labels
        schema:
          description: The labels of a created entity, as in user=zoe,app=shop.
          type: string
      - description: The spec.storage of a created entity.
        in: query
        name: storage
        schema:
          $ref: '#/components/schemas/Storage'
      - description: Add the outcome, which has the request's receipt, to the answer.
        in: query
        name: outcome
        schema:
          description: Add the outcome, which has the request's receipt, to the answer.
          type: boolean
      requestBody:
        content:
          application/json:
            example:
              redact:
              - index: 0
            schema:
              $ref: '#/components/schemas/RedactionsRequest'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RedactionsAnswer'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Erase the text of messages, or retract the end of the transcript.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/transcripts/{name}/search:
    post:
      description: Needs the verb create on transcripts/search.
      operationId: searchTranscript
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      requestBody:
        content:
          application/json:
            example:
              query: order
            schema:
              $ref: '#/components/schemas/Search'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Hits'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Find what best matches some words.
  /apis/data.mnemo.dev/v1alpha1/namespaces/{namespace}/views/{name}/capture:
    get:
      description: Needs the verb get on views/capture.
      operationId: captureView
      parameters:
      - in: path
        name: namespace
        required: true
        schema:
          maxLength: 63
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          type: string
      - in: path
        name: name
        required: true
        schema:
          maxLength: 253
          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          type: string
      - description: Add the entries as a request to this provider.
        in: query
        name: format
        schema:
          $ref: '#/components/schemas/Format'
      - description: For anthropic, keep signed thinking in any case.
        in: query
        name: keepThinking
        schema:
          description: For anthropic, keep signed thinking in any case.
          type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CaptureAnswer'
          description: OK
        "400":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Invalid, ContractViolation, TargetNotFound, Declared or TooLarge.
        "401":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The API server does not know the caller.
        "403":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The caller lacks a permission.
        "404":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: The entity, the View or the namespace does not exist.
        "409":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: BasisConflict or OperationConflict.
        "429":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Busy. Nothing was done; send the same after Retry-After.
        "500":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Corrupt, or a failure of the API server, after which a write
            is uncertain.
        "503":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
            text/plain:
              schema:
                type: string
          description: The API server cannot reach the manager. A write is uncertain.
        "504":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Uncertain. A write may have committed, or may yet.
      security:
      - token: []
      summary: Capture a stored View now. The caller must be allowed to read each
        source.
components:
  schemas:
    Action:
      enum:
      - create
      - update
      - delete
      - put
      type: string
    AppliedChange:
      properties:
        action:
          $ref: '#/components/schemas/Action'
        id:
          type: string
        key:
          type: string
      required:
      - action
      - id
      type: object
    Basis:
      properties:
        id:
          type: string
        sequence:
          format: int64
          type: integer
      required:
      - id
      - sequence
      type: object
    Budget:
      properties:
        maxEntryTokens:
          format: int32
          type: integer
        tokens:
          format: int64
          type: integer
      required:
      - tokens
      type: object
    CaptureAnswer:
      properties:
        basis:
          $ref: '#/components/schemas/ViewBasis'
        dropped:
          format: int64
          type: integer
        entries:
          items:
            $ref: '#/components/schemas/Entry'
          type: array
        repairs:
          items:
            $ref: '#/components/schemas/Repair'
          type: array
        request:
          description: Any JSON, which is kept exactly.
        tokens:
          format: int64
          type: integer
        wordsOnly:
          items:
            $ref: '#/components/schemas/WordsOnly'
          type: array
      required:
      - basis
      - entries
      - tokens
      - dropped
      type: object
    CaptureRequest:
      properties:
        expected:
          $ref: '#/components/schemas/ViewBasis'
        format:
          $ref: '#/components/schemas/Format'
        keepThinking:
          type: boolean
        spec:
          $ref: '#/components/schemas/ViewSpec'
      required:
      - spec
      type: object
    Change:
      properties:
        action:
          $ref: '#/components/schemas/Action'
        at:
          format: date-time
          type: string
        content:
          type: string
        erased:
          type: boolean
        expiresAt:
          format: date-time
          type: string
        id:
          type: string
        key:
          type: string
        metadata:
          description: Any JSON, which is kept exactly.
        omitted:
          type: boolean
        partial:
          type: boolean
        previous:
          $ref: '#/components/schemas/PreviousValue'
        reason:
          type: string
      required:
      - action
      - id
      type: object
    ChangeOutcome:
      properties:
        action:
          $ref: '#/components/schemas/Action'
        at:
          format: date-time
          type: string
        expiresAt:
          format: date-time
          type: string
        key:
          type: string
      required:
      - action
      type: object
    ChangesAnswer:
      properties:
        basis:
          $ref: '#/components/schemas/Basis'
        changes:
          items:
            $ref: '#/components/schemas/AppliedChange'
          type: array
        outcome:
          $ref: '#/components/schemas/Outcome'
        replayed:
          type: boolean
      required:
      - basis
      - changes
      type: object
    ChangesRequest:
      properties:
        changes:
          items:
            $ref: '#/components/schemas/NewChange'
          type: array
        contentContract:
          $ref: '#/components/schemas/ContractReference'
        expected:
          $ref: '#/components/schemas/Expected'
        operation:
          $ref: '#/components/schemas/Operation'
        origin:
          $ref: '#/components/schemas/Origin'
        requestId:
          type: string
      type: object
    ContractReference:
      properties:
        key:
          type: string
        version:
          format: int32
          type: integer
      required:
      - key
      - version
      type: object
    EntityKind:
      enum:
      - Memories
      - Transcript
      type: string
    Entry:
      properties:
        at:
          format: date-time
          type: string
        clipped:
          type: boolean
        content:
          type: string
        erased:
          type: boolean
        etag:
          type: string
        expiresAt:
          format: date-time
          type: string
        format:
          $ref: '#/components/schemas/Format'
        id:
          type: string
        key:
          type: string
        meaningScore:
          format: double
          type: number
        message:
          description: Any JSON, which is kept exactly.
        metadata:
          description: Any JSON, which is kept exactly.
        redacted:
          type: boolean
        role:
          type: string
        score:
          format: double
          type: number
        source:
          type: string
        wordScore:
          format: double
          type: number
      required:
      - key
      - content
      type: object
    Event:
      properties:
        baseline:
          type: boolean
        basis:
          $ref: '#/components/schemas/Basis'
        changes:
          items:
            $ref: '#/components/schemas/Change'
          type: array
        gap:
          type: boolean
        items:
          items:
            $ref: '#/components/schemas/Item'
          type: array
        messages:
          items:
            $ref: '#/components/schemas/Message'
          type: array
        origin:
          $ref: '#/components/schemas/Origin'
        range:
          $ref: '#/components/schemas/Range'
        redacted:
          items:
            $ref: '#/components/schemas/Message'
          type: array
        retracted:
          $ref: '#/components/schemas/Range'
        startsSegment:
          type: boolean
        time:
          format: date-time
          type: string
        user:
          type: string
      required:
      - basis
      type: object
    Expected:
      properties:
        id:
          type: string
        sequence:
          type: integer
      required:
      - id
      type: object
    Format:
      enum:
      - openai-chat
      - openai-responses
      - anthropic
      - gemini
      type: string
    Hits:
      properties:
        basis:
          $ref: '#/components/schemas/Basis'
        hits:
          items:
            $ref: '#/components/schemas/Entry'
          type: array
        wordsOnly:
          items:
            $ref: '#/components/schemas/WordsOnly'
          type: array
      required:
      - basis
      - hits
      type: object
    Item:
      properties:
        at:
          format: date-time
          type: string
        content:
          type: string
        createdAt:
          format: date-time
          type: string
        etag:
          type: string
        expiresAt:
          format: date-time
          type: string
        id:
          type: string
        key:
          type: string
        metadata:
          description: Any JSON, which is kept exactly.
        redacted:
          type: boolean
        updatedAt:
          format: date-time
          type: string
      required:
      - id
      - content
      - createdAt
      type: object
    Items:
      properties:
        basis:
          $ref: '#/components/schemas/Basis'
        continue:
          type: string
        items:
          items:
            $ref: '#/components/schemas/Item'
          type: array
      required:
      - basis
      - items
      type: object
    ListMeta:
      properties:
        continue:
          type: string
        remainingItemCount:
          type: integer
        resourceVersion:
          type: string
        selfLink:
          type: string
        shardInfo:
          $ref: '#/components/schemas/ShardInfo'
      type: object
    Member:
      properties:
        key:
          type: string
        optional:
          type: boolean
        source:
          type: string
      required:
      - source
      - key
      type: object
    Message:
      properties:
        at:
          format: date-time
          type: string
        content:
          type: string
        etag:
          type: string
        expiresAt:
          format: date-time
          type: string
        format:
          $ref: '#/components/schemas/Format'
        index:
          format: int64
          type: integer
        message:
          description: Any JSON, which is kept exactly.
        metadata:
          description: Any JSON, which is kept exactly.
        redacted:
          type: boolean
        role:
          type: string
        time:
          format: date-time
          type: string
      required:
      - index
      - time
      - content
      type: object
    Messages:
      properties:
        basis:
          $ref: '#/components/schemas/Basis'
        messages:
          items:
            $ref: '#/components/schemas/Message'
          type: array
        rest:
          $ref: '#/components/schemas/Range'
      required:
      - basis
      - messages
      type: object
    MessagesAnswer:
      properties:
        basis:
          $ref: '#/components/schemas/Basis'
        outcome:
          $ref: '#/components/schemas/Outcome'
        range:
          $ref: '#/components/schemas/Range'
        replayed:
          type: boolean
      required:
      - basis
      - range
      type: object
    MessagesRequest:
      properties:
        expected:
          $ref: '#/components/schemas/Expected'
        messages:
          items:
            $ref: '#/components/schemas/NewMessage'
          type: array
        operation:
          $ref: '#/components/schemas/Operation'
        origin:
          $ref: '#/components/schemas/Origin'
        requestId:
          type: string
        startSegment:
          $ref: '#/components/schemas/StartSegment'
      type: object
    NamedHit:
      properties:
        at:
          format: date-time
          type: string
        basis:
          $ref: '#/components/schemas/Basis'
        clipped:
          type: boolean
        content:
          type: string
        erased:
          type: boolean
        etag:
          type: string
        expiresAt:
          format: date-time
          type: string
        format:
          $ref: '#/components/schemas/Format'
        id:
          type: string
        key:
          type: string
        meaningScore:
          format: double
          type: number
        message:
          description: Any JSON, which is kept exactly.
        metadata:
          description: Any JSON, which is kept exactly.
        name:
          type: string
        redacted:
          type: boolean
        role:
          type: string
        score:
          format: double
          type: number
        source:
          type: string
        wordScore:
          format: double
          type: number
      required:
      - name
      - basis
      - key
      - content
      type: object
    NamedHits:
      properties:
        hits:
          items:
            $ref: '#/components/schemas/NamedHit'
          type: array
        wordsOnly:
          items:
            $ref: '#/components/schemas/WordsOnly'
          type: array
      required:
      - hits
      type: object
    NewChange:
      properties:
        action:
          $ref: '#/components/schemas/Action'
        at:
          format: date-time
          type: string
        ifMatch:
          type: string
        key:
          type: string
        memoryId:
          type: string
        reason:
          type: string
        ttlSeconds:
          type: integer
        value:
          $ref: '#/components/schemas/Value'
      required:
      - action
      type: object
    NewMessage:
      properties:
        at:
          format: date-time
          type: string
        content:
          type: string
        format:
          $ref: '#/components/schemas/Format'
        json:
          type: string
        message:
          description: Any JSON, which is kept exactly.
        metadata:
          description: Any JSON, which is kept exactly.
        metadataJSON:
          type: string
        redacted:
          type: boolean
        role:
          $ref: '#/components/schemas/Role'
      type: object
    NewRedaction:
      properties:
        ifMatch:
          type: string
        index:
          type: integer
        message:
          $ref: '#/components/schemas/NewMessage'
      required:
      - index
      type: object
    OpenObject:
      additionalProperties: {}
      type: object
    Operation:
      properties:
        contextId:
          type: string
        position:
          type: string
      required:
      - contextId
      - position
      type: object
    Origin:
      properties:
        contextId:
          type: string
        parent:
          type: string
      type: object
    Outcome:
      properties:
        changes:
          items:
            $ref: '#/components/schemas/ChangeOutcome'
          type: array
        journalFull:
          type: boolean
        receipt:
          $ref: '#/components/schemas/Receipt'
        replayed:
          type: boolean
        resourceVersion:
          type: string
      required:
      - receipt
      type: object
    PageSpec:
      properties:
        data:
          type: string
        subject:
          $ref: '#/components/schemas/Subject'
      required:
      - subject
      - data
      type: object
    PreviousValue:
      properties:
        content:
          type: string
        metadata:
          description: Any JSON, which is kept exactly.
      required:
      - content
      type: object
    Range:
      properties:
        count:
          format: int64
          type: integer
        start:
          format: int64
          type: integer
      required:
      - start
      - count
      type: object
    Receipt:
      properties:
        changes:
          items:
            $ref: '#/components/schemas/ReceiptChange'
          type: array
        count:
          type: integer
        id:
          type: string
        sequence:
          format: int64
          type: integer
        start:
          type: integer
        startSequence:
          format: int64
          type: integer
      required:
      - id
      - startSequence
      - sequence
      type: object
    ReceiptChange:
      properties:
        commandIndex:
          format: int32
          type: integer
        memoryId:
          type: string
      required:
      - commandIndex
      - memoryId
      type: object
    RedactionsAnswer:
      properties:
        basis:
          $ref: '#/components/schemas/Basis'
        changed:
          type: boolean
        indexes:
          items:
            format: int64
            type: integer
          type: array
        outcome:
          $ref: '#/components/schemas/Outcome'
        replayed:
          type: boolean
        whole:
          items:
            format: int64
            type: integer
          type: array
      required:
      - basis
      - changed
      type: object
    RedactionsRequest:
      properties:
        expected:
          $ref: '#/components/schemas/Expected'
        operation:
          $ref: '#/components/schemas/Operation'
        origin:
          $ref: '#/components/schemas/Origin'
        redact:
          items:
            $ref: '#/components/schemas/NewRedaction'
          type: array
        requestId:
          type: string
        retract:
          $ref: '#/components/schemas/Retraction'
      type: object
    Repair:
      properties:
        action:
          type: string
        detail:
          type: string
        key:
          type: string
        optional:
          type: boolean
        source:
          type: string
      required:
      - source
      - key
      - action
      - detail
      type: object
    Retraction:
      properties:
        from:
          type: integer
      required:
      - from
      type: object
    Role:
      enum:
      - user
      - assistant
      - system
      - developer
      - tool
      type: string
    Search:
      properties:
        halfLife:
          type: string
        limit:
          format: int32
          type: integer
        query:
          type: string
        where:
          type: string
      required:
      - query
      type: object
    SearchAcross:
      properties:
        halfLife:
          type: string
        kind:
          $ref: '#/components/schemas/EntityKind'
        limit:
          format: int32
          type: integer
        query:
          type: string
        selector:
          type: string
        where:
          type: string
      required:
      - query
      - kind
      type: object
    Select:
      properties:
        activeSegment:
          type: boolean
        all:
          type: boolean
        keepSystem:
          type: boolean
        last:
          type: integer
        range:
          $ref: '#/components/schemas/SelectRange'
        search:
          $ref: '#/components/schemas/SelectSearch'
        startOnUser:
          type: boolean
        where:
          type: string
      type: object
    SelectRange:
      properties:
        count:
          format: int64
          type: integer
        start:
          format: int64
          type: integer
      required:
      - count
      type: object
    SelectSearch:
      properties:
        halfLife:
          type: string
        limit:
          format: int32
          type: integer
        query:
          type: string
      required:
      - query
      type: object
    ShardInfo:
      properties:
        selector:
          type: string
      required:
      - selector
      type: object
    SourceBasis:
      properties:
        id:
          type: string
        name:
          type: string
        scope:
          type: string
        version:
          format: int64
          type: integer
      required:
      - name
      - id
      - scope
      - version
      type: object
    SourceReference:
      properties:
        id:
          type: string
        name:
          type: string
      required:
      - name
      type: object
    StartSegment:
      properties:
        at:
          format: int64
          type: integer
      required:
      - at
      type: object
    Status:
      properties:
        apiVersion:
          type: string
        code:
          format: int32
          type: integer
        details:
          $ref: '#/components/schemas/StatusDetails'
        kind:
          type: string
        message:
          type: string
        metadata:
          $ref: '#/components/schemas/ListMeta'
        reason:
          type: string
        status:
          type: string
      type: object
    StatusCause:
      properties:
        field:
          type: string
        message:
          type: string
        reason:
          type: string
      type: object
    StatusDetails:
      properties:
        causes:
          items:
            $ref: '#/components/schemas/StatusCause'
          type: array
        group:
          type: string
        kind:
          type: string
        name:
          type: string
        retryAfterSeconds:
          format: int32
          type: integer
        uid:
          type: string
      type: object
    Storage:
      enum:
      - Cluster
      - Bucket
      type: string
    Subject:
      properties:
        id:
          type: string
        kind:
          $ref: '#/components/schemas/EntityKind'
        name:
          type: string
      required:
      - kind
      - name
      - id
      type: object
    Value:
      properties:
        content:
          type: string
        json:
          type: string
        metadata:
          description: Any JSON, which is kept exactly.
      type: object
    ViewBasis:
      properties:
        sources:
          items:
            $ref: '#/components/schemas/SourceBasis'
          type: array
        viewRevision:
          format: int64
          type: integer
        viewUID:
          type: string
      required:
      - viewRevision
      - sources
      type: object
    ViewSource:
      properties:
        configMap:
          $ref: '#/components/schemas/SourceReference'
        external:
          $ref: '#/components/schemas/SourceReference'
        keys:
          items:
            type: string
          type: array
        memories:
          $ref: '#/components/schemas/SourceReference'
        name:
          type: string
        select:
          $ref: '#/components/schemas/Select'
        transcript:
          $ref: '#/components/schemas/SourceReference'
      required:
      - name
      type: object
    ViewSpec:
      properties:
        budget:
          $ref: '#/components/schemas/Budget'
        exclude:
          items:
            $ref: '#/components/schemas/Member'
          type: array
        members:
          items:
            $ref: '#/components/schemas/Member'
          type: array
        mode:
          type: string
        sources:
          items:
            $ref: '#/components/schemas/ViewSource'
          type: array
      required:
      - sources
      type: object
    WordsOnly:
      properties:
        count:
          format: int64
          type: integer
        message:
          type: string
        reason:
          type: string
        source:
          type: string
      required:
      - source
      - reason
      - message
      type: object
  securitySchemes:
    token:
      bearerFormat: JWT
      description: Any credential of the cluster, such as a service account's.
      scheme: bearer
      type: http
