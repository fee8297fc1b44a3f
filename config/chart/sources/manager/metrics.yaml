apiVersion: v1
kind: Service
metadata:
  name: mnemo-metrics
  namespace: mnemo-system
  labels:
    app.kubernetes.io/name: mnemo
spec:
  selector:
    app.kubernetes.io/name: mnemo
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
