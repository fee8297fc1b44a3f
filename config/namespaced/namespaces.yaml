# One Namespace and one RoleBinding for each namespace in --namespaces.
apiVersion: v1
kind: Namespace
metadata:
  name: agents
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mnemo-manager
  namespace: agents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mnemo-manager
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
