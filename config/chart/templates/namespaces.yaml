{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mnemo-manager
  namespace: {{ quote . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mnemo-manager
subjects:
- kind: ServiceAccount
  name: mnemo-manager
  namespace: {{ quote $.Release.Namespace }}
{{- end }}
