# A write holds a seat in the API server until the webhook answers, and the webhook needs a seat to
# look things up. In the priority level of all service accounts it would queue behind those who wait for it.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: mnemo-manager
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 30
    # Seats that were lent take seconds to come back.
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: mnemo-manager
spec:
  priorityLevelConfiguration: {name: mnemo-manager}
  matchingPrecedence: 1000
  # What the manager does for one namespace then cannot crowd out what it does for another.
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {namespace: mnemo-system, name: mnemo-manager}
    resourceRules:
    - verbs: ["*"]
      apiGroups: ["*"]
      resources: ["*"]
      namespaces: ["*"]
      clusterScope: true
