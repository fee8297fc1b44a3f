# Mnemo without its aggregated API: kubectl apply -k config/no-data-api
# A manager that is down then holds up no other namespace's deletion. Inline Views are refused.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
patches:
- patch: |
    $patch: delete
    apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata:
      name: v1alpha1.data.mnemo.dev
- patch: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata:
      name: mnemo
    webhooks:
    - name: views.mnemo.dev
      clientConfig:
        service: {namespace: mnemo-system, name: mnemo-webhook, path: /admit/views}
