apiVersion: v1
kind: Namespace
metadata:
  name: mnemo-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
