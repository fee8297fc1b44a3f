# The manager keeps a certificate authority and the webhook's certificate in this
# Secret, renews both, and copies the authority into its webhook configurations and APIService.
apiVersion: v1
kind: Secret
metadata:
  name: mnemo-webhook-certificate
  namespace: mnemo-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mnemo-certificates
  namespace: mnemo-system
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [mnemo-webhook-certificate]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mnemo-certificates
  namespace: mnemo-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mnemo-certificates
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-certificates
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [mnemo]
  verbs: [update]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [list, watch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1alpha1.data.mnemo.dev]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mnemo-certificates
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mnemo-certificates
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: mnemo-system
