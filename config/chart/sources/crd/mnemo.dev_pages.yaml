---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pages.mnemo.dev
spec:
  group: mnemo.dev
  names:
    categories:
    - mnemo
    kind: Page
    listKind: PageList
    plural: pages
    singular: page
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.subject.kind
      name: Kind
      type: string
    - jsonPath: .spec.subject.name
      name: Entity
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Page is an immutable piece of an entity's archive. Only Mnemo and a restore create one.
          Its name is <owner>-<fold>-<digest of data>.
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
            description: spec cannot change.
            properties:
              data:
                description: 'data is JSON Lines: a header, then entries sorted by
                  key. If etcd could not hold them, they are compressed.'
                maxLength: 1572864
                type: string
              subject:
                description: subject is the entity that the Page belongs to.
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
            required:
            - data
            - subject
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
