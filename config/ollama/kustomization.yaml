# Mnemo with an embedder in the cluster: kubectl apply -k config/ollama
# For another model, change its name here and in ollama.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
- ollama.yaml
patches:
- target:
    kind: Deployment
    name: mnemo-manager
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --embedder-url=http://mnemo-embedder.mnemo-system.svc:11434/v1
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --embedder-model=all-minilm
