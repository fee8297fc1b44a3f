# The webhook's certificate is signed by a long-lived authority of its own,
# so that renewing it does not change what the API server must trust.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: mnemo-self-signed
  namespace: mnemo-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mnemo-authority
  namespace: mnemo-system
spec:
  isCA: true
  commonName: mnemo-authority
  duration: 87600h
  secretName: mnemo-authority
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: mnemo-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: mnemo-authority
  namespace: mnemo-system
spec:
  ca:
    secretName: mnemo-authority
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mnemo-webhook
  namespace: mnemo-system
spec:
  dnsNames:
  - mnemo-webhook.mnemo-system.svc
  - mnemo-metrics.mnemo-system.svc
  secretName: mnemo-webhook-tls
  issuerRef:
    name: mnemo-authority
