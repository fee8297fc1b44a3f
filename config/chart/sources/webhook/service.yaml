apiVersion: v1
kind: Service
metadata:
  name: mnemo-webhook
  namespace: mnemo-system
spec:
  selector:
    app.kubernetes.io/name: mnemo
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
