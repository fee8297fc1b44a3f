# The manager's identity. Its ClusterRole, role.yaml, is generated from the code.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mnemo-manager
  namespace: mnemo-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mnemo-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mnemo-manager
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mnemo-leader-election
  namespace: mnemo-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [mnemo-manager]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mnemo-leader-election
  namespace: mnemo-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mnemo-leader-election
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
---
# With --bucket, the manager keeps the name of the cluster's folder in one ConfigMap.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mnemo-bucket
  namespace: mnemo-system
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [mnemo-bucket]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mnemo-bucket
  namespace: mnemo-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mnemo-bucket
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
---
# Lets the manager read how to recognise the API server's front proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mnemo-authentication-reader
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
