---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-manager
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - mnemo.dev
  resources:
  - contentcontracts
  - views
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - mnemo.dev
  resources:
  - contentcontracts/status
  - memories/status
  - memoryapplies/status
  - transcriptappends/status
  - transcripts/status
  verbs:
  - patch
- apiGroups:
  - mnemo.dev
  resources:
  - memories
  - transcripts
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - mnemo.dev
  resources:
  - memoryapplies
  - transcriptappends
  verbs:
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - mnemo.dev
  resources:
  - pages
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - mnemo.dev
  resources:
  - records
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - mnemo.dev
  resources:
  - views/status
  verbs:
  - update
