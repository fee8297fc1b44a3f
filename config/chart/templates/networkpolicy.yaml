{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mnemo-manager
  namespace: {{ quote .Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: mnemo
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: webhook}]
    {{- with .Values.networkPolicy.apiServer }}
    from: {{ toJson . }}
    {{- end }}
  {{- with .Values.networkPolicy.scrapers }}
  - ports: [{port: metrics}]
    from: {{ toJson . }}
  {{- end }}
{{- end }}
