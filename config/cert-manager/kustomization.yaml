# Mnemo with its certificate from cert-manager: kubectl apply -k config/cert-manager
# The manager then has no access to Secrets, webhook configurations or APIServices.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../crd
- ../rbac
- ../manager
- ../webhook
- certificate.yaml
patches:
- target:
    group: admissionregistration.k8s.io
    kind: .*WebhookConfiguration
  patch: |
    - op: add
      path: /metadata/annotations
      value:
        cert-manager.io/inject-ca-from: mnemo-system/mnemo-webhook
- target:
    kind: APIService
  patch: |
    - op: add
      path: /metadata/annotations/cert-manager.io~1inject-ca-from
      value: mnemo-system/mnemo-webhook
- target:
    kind: Deployment
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --rotate-certificates=false
    - op: replace
      path: /spec/template/spec/volumes/0
      value:
        name: certificates
        secret:
          secretName: mnemo-webhook-tls
