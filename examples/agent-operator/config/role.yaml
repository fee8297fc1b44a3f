# All that the operator needs in its namespace. The tests run it with this role alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agent-operator
rules:
- apiGroups: [agents.example.com]
  resources: [turns]
  verbs: [get, list, watch]
- apiGroups: [agents.example.com]
  resources: [turns/status]
  verbs: [update]
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts]
  verbs: [get, create, patch]
- apiGroups: [mnemo.dev]
  resources: [pages]
  verbs: [get]
