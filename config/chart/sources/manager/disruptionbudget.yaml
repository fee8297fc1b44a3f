# Every write goes through the webhook, so a drain must leave one replica.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mnemo-manager
  namespace: mnemo-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: mnemo
