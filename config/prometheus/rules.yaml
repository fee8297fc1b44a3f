# The spec is also a rule file for a Prometheus without the operator.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mnemo
  labels:
    app.kubernetes.io/name: mnemo
spec:
  groups:
  - name: mnemo
    rules:
    - alert: MnemoFoldStuck
      expr: max by (kind) (mnemo_fold_lag_seconds) > 120
      for: 3m
      labels: {severity: critical}
      annotations:
        summary: A journal is not being folded, so its writers will be refused and deleted text stays.
        description: Find the {{ $labels.kind }} whose Folded condition is false; its message gives the cause.
    - alert: MnemoNoLeader
      expr: absent(mnemo_entities)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No manager reports that it runs the controllers.
        description: Check the Pods and the Lease in mnemo-system, and that Prometheus can scrape them.
    - alert: MnemoEntityNotReady
      expr: max by (kind) (mnemo_entities_failing{condition="Ready"}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: An entity is damaged, cannot fold, or is stuck in a restore.
        description: Find the {{ $labels.kind }} that is not Ready; the condition's message gives the cause.
    - alert: MnemoEntityNearlyFull
      expr: max by (kind) (mnemo_largest_entity_bytes) / on () group_left () min(mnemo_entity_limit_bytes) > 0.8
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: An entity is past 80% of the size at which it refuses to grow.
        description: Find the {{ $labels.kind }} with kubectl get -o wide; delete items, or continue in a new entity.
    # Half of etcd's default quota of 2 GiB. Set it to the share of your etcd that Mnemo may have.
    - alert: MnemoStorageGrowing
      expr: predict_linear(sum(max by (kind) (mnemo_stored_bytes))[6h:5m], 4 * 24 * 3600) > 1024 * 1024 * 1024
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: At the pace of the last six hours, Mnemo holds more than 1 GiB in four days.
        description: Delete entities, set a ResourceQuota on Pages, or raise etcd's quota.
