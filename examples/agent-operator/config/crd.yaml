apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: turns.agents.example.com
spec:
  group: agents.example.com
  names: {kind: Turn, listKind: TurnList, plural: turns, singular: turn}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Agent, type: string, jsonPath: .spec.agent}
    - {name: Ready, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].status"}
    - {name: Answer, type: integer, jsonPath: .status.answer.index}
    schema:
      openAPIV3Schema:
        description: A Turn is one thing said to an agent.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [agent, prompt]
            x-kubernetes-validations:
            - {rule: self == oldSelf, message: a Turn cannot change; create another}
            properties:
              agent:
                description: The name of the agent's Memories and of its Transcript. Both are created if need be.
                type: string
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              prompt:
                description: What the user says.
                type: string
                maxLength: 65536
          status:
            type: object
            properties:
              memoriesId: {type: string, description: The id of the Memories that the turn began with.}
              transcriptId: {type: string, description: The id of the Transcript that the turn began with.}
              answer:
                description: The agent's message in the Transcript.
                type: object
                properties:
                  id: {type: string}
                  index: {type: integer, format: int64}
              conditions:
                description: Ready appears when the turn has ended. It is false if Mnemo refused a step for good.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
