# Prometheus's service account needs the ClusterRole mnemo-metrics-reader.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: mnemo
  labels:
    app.kubernetes.io/name: mnemo
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: mnemo
  endpoints:
  - port: metrics
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      serverName: mnemo-metrics.mnemo-system.svc
      ca:
        secret:
          name: mnemo-webhook-certificate
          key: ca.crt
