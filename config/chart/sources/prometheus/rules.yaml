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
    # Each manager tries the bucket every minute, so this also fires while nobody writes.
    - alert: MnemoBucketFailing
      expr: sum by (cause) (increase(mnemo_bucket_failures_total[3m])) > 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: The bucket is {{ $labels.cause }}, so the entities in it cannot be read or folded.
        description: Nothing is lost, and writers get Busy. The manager's log has the bucket's own answer.
    - alert: MnemoMoveStuck
      expr: max by (kind) (mnemo_entities_failing{condition="Moved"}) > 0
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: Pages have been on their way between the cluster and the bucket for an hour.
        description: Find the {{ $labels.kind }} whose Moved condition is false; its message gives the cause.
    - alert: MnemoErasureWaiting
      expr: max by (kind) (mnemo_entities_failing{condition="Erased"}) > 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: Text that was deleted is still stored.
        description: Find the {{ $labels.kind }} whose Erased condition is false; its message says what waits, and for what.
    - alert: MnemoNoLeader
      expr: absent(mnemo_entities)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No manager reports that it runs the controllers.
        description: Check the Pods and the Lease in mnemo-system, and that Prometheus can scrape them.
    # This metric is kube-apiserver's, so the alert works when every manager is down.
    - alert: MnemoDataAPIUnavailable
      expr: max(aggregator_unavailable_apiservice{name="v1alpha1.data.mnemo.dev"}) > 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: Mnemo's aggregated API is unavailable, so no namespace in the cluster finishes deleting.
        description: Start the manager in mnemo-system, or delete the APIService v1alpha1.data.mnemo.dev, which holds no data.
    # A namespace is refused once it has three times what is free.
    - alert: MnemoEtcdBudgetNearlyUsed
      expr: max by (budget) (mnemo_etcd_largest_namespace_bytes) > 2 * min by (budget) (mnemo_etcd_limit_bytes - mnemo_etcd_bytes)
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A namespace is near or at its share of Mnemo's {{ $labels.budget }} bytes in etcd, where its writers are refused.
        description: Have it delete or write less, or enlarge etcd and raise --etcd-stored-bytes or --etcd-window-bytes.
    - alert: MnemoEntityNotReady
      expr: max by (kind) (mnemo_entities_failing{condition="Ready"}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: An entity is damaged, cannot fold, or is stuck in a restore.
        description: Find the {{ $labels.kind }} that is not Ready; the condition's message gives the cause.
    - alert: MnemoEntityNearlyFull
      expr: max by (kind) (mnemo_largest_entity_bytes) / on () group_left () min(mnemo_entity_limit_bytes) > 0.8
        or max by (kind) (mnemo_bucket_largest_entity_bytes) / on () group_left () min(mnemo_bucket_entity_limit_bytes) > 0.8
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: An entity is past 80% of the size at which it refuses to grow.
        description: Find the {{ $labels.kind }} with kubectl get -o wide; delete items, raise --max-entity-bytes, or continue in a new entity, which has no receipts.
    - alert: MnemoStorageGrowing
      expr: predict_linear(max(mnemo_etcd_bytes{budget="stored"})[6h:5m], 4 * 24 * 3600) > min(mnemo_etcd_limit_bytes{budget="stored"})
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: At the pace of the last six hours, Mnemo has used up --etcd-stored-bytes in four days.
        description: Delete entities, or enlarge etcd and raise the flag.
