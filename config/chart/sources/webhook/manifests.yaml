apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mnemo
webhooks:
- name: memories.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/memories}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [memories]
    operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  # The manager runs the webhook's code on some of its own writes before it sends them.
  - name: not-admitted-by-the-manager
    expression: request.userInfo.username != 'system:serviceaccount:mnemo-system:mnemo-manager' || request.options.?fieldManager.orValue('') != 'mnemo-admitted'
- name: transcripts.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/transcripts}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [transcripts]
    operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: not-admitted-by-the-manager
    expression: request.userInfo.username != 'system:serviceaccount:mnemo-system:mnemo-manager' || request.options.?fieldManager.orValue('') != 'mnemo-admitted'
- name: views.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  # The answer can hold content, so the API server sends this call through itself to the aggregated API,
  # which can tell it from a stranger's.
  clientConfig:
    service: {namespace: default, name: kubernetes, path: /apis/data.mnemo.dev/v1alpha1/webhooks/views/review}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [views, views/status]
    operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: not-the-managers-status
    expression: request.userInfo.username != 'system:serviceaccount:mnemo-system:mnemo-manager' || request.?subResource.orValue('') != 'status'
  # The answer to a delete can hold the entries. Whoever may read them anyway can delete while the manager is down.
  - name: not-a-readers-delete
    expression: request.operation != 'DELETE' || !authorizer.requestResource.check('get').allowed()
- name: contentcontracts.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/contentcontracts}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [contentcontracts]
    operations: [CREATE, UPDATE]
- name: memoryapplies.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/memoryapplies}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [memoryapplies]
    operations: [CREATE, UPDATE]
- name: transcriptappends.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/transcriptappends}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [transcriptappends]
    operations: [CREATE, UPDATE]
# The manager is not asked about Records, for the reason given below.
- name: records.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/records}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [records]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != 'system:serviceaccount:mnemo-system:mnemo-manager'
---
# The manager writes Pages and Records all the time and is always allowed to, so the API server
# need not ask. Under another user name it is asked, which is slower but gives the same answers.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mnemo
webhooks:
- name: pages.mnemo.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  clientConfig:
    service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/pages}
  rules:
  - apiGroups: [mnemo.dev]
    apiVersions: [v1alpha1]
    resources: [pages]
    operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != 'system:serviceaccount:mnemo-system:mnemo-manager'
