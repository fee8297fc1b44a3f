# For promtool test rules. Each case lists every alert that fires.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: a healthy cluster that grows slowly, with a short hitch
  interval: 1m
  input_series:
  - {series: 'mnemo_entities{kind="Memories"}', values: 3x480}
  - {series: 'mnemo_fold_lag_seconds{kind="Memories"}', values: 0x477 130 190 250}
  - {series: 'mnemo_entities_failing{kind="Memories",condition="Ready"}', values: 0x477 1x2}
  - {series: 'mnemo_etcd_bytes{budget="stored"}', values: 1000000+1000x480}
  - {series: 'mnemo_etcd_largest_namespace_bytes{budget="stored"}', values: 1000000x480}
  - {series: 'mnemo_etcd_limit_bytes{budget="stored"}', values: 100000000x480}
  - {series: 'aggregator_unavailable_apiservice{name="v1alpha1.data.mnemo.dev"}', values: 0x477 1x2}
  - {series: 'aggregator_unavailable_apiservice{name="v1beta1.metrics.k8s.io"}', values: 1x480}
  - {series: 'mnemo_largest_entity_bytes{kind="Memories"}', values: 700x480}
  - {series: 'mnemo_entity_limit_bytes{pod="a"}', values: 1000x480}
  promql_expr_test:
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 8h, exp_samples: []}
- name: a stuck fold, a large entity and fast growth
  interval: 1m
  input_series:
  - {series: 'mnemo_entities{kind="Memories"}', values: 3x480}
  - {series: 'mnemo_fold_lag_seconds{kind="Memories"}', values: 0x450 0+60x29}
  - {series: 'mnemo_entities_failing{kind="Memories",condition="Ready"}', values: 0x450 1x29}
  - {series: 'mnemo_entities_failing{kind="Memories",condition="Erased"}', values: 0x450 1x29}
  - {series: 'mnemo_etcd_bytes{budget="stored"}', values: 0+150000x480}
  - {series: 'mnemo_etcd_largest_namespace_bytes{budget="stored"}', values: 0+150000x480}
  - {series: 'mnemo_etcd_limit_bytes{budget="stored"}', values: 100000000x480}
  - {series: 'mnemo_largest_entity_bytes{kind="Memories"}', values: 900x480}
  - {series: 'mnemo_entity_limit_bytes{pod="a"}', values: 1000x480}
  - {series: 'mnemo_entity_limit_bytes{pod="b"}', values: 1000x480}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 8h
    exp_samples:
    - {labels: '{alertname="MnemoFoldStuck"}', value: 1}
    - {labels: '{alertname="MnemoErasureWaiting"}', value: 1}
    - {labels: '{alertname="MnemoEntityNotReady"}', value: 1}
    - {labels: '{alertname="MnemoEntityNearlyFull"}', value: 1}
    - {labels: '{alertname="MnemoStorageGrowing"}', value: 1}
    - {labels: '{alertname="MnemoEtcdBudgetNearlyUsed"}', value: 1}
- name: no leader
  interval: 1m
  input_series:
  - {series: 'mnemo_entities{kind="Memories"}', values: 3x5 stale}
  - {series: 'aggregator_unavailable_apiservice{name="v1alpha1.data.mnemo.dev"}', values: 0x5 1x10}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 15m
    exp_samples:
    - {labels: '{alertname="MnemoNoLeader"}', value: 1}
    - {labels: '{alertname="MnemoDataAPIUnavailable"}', value: 1}
- name: a full bucket, a move that waits for it, and an entity near its limit there
  interval: 1m
  input_series:
  - {series: 'mnemo_entities{kind="Memories"}', values: 3x120}
  - {series: 'mnemo_bucket_failures_total{cause="full"}', values: 0x110 1+1x9}
  - {series: 'mnemo_bucket_failures_total{cause="slow"}', values: 0x117 4x2}
  - {series: 'mnemo_entities_failing{kind="Memories",condition="Moved"}', values: 1x120}
  - {series: 'mnemo_bucket_largest_entity_bytes{kind="Memories"}', values: 900x120}
  - {series: 'mnemo_bucket_entity_limit_bytes{pod="a"}', values: 1000x120}
  promql_expr_test:
  - expr: count by (alertname, cause) (ALERTS{alertstate="firing"})
    eval_time: 2h
    exp_samples:
    - {labels: '{alertname="MnemoBucketFailing",cause="full"}', value: 1}
    - {labels: '{alertname="MnemoMoveStuck"}', value: 1}
    - {labels: '{alertname="MnemoEntityNearlyFull"}', value: 1}
