# Mnemo confined to the namespace "agents": kubectl apply -k config/namespaced
# Copy this folder and put your own namespaces wherever that name stands.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
- namespaces.yaml
patches:
- target:
    kind: Deployment
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --namespaces=agents
# Across the cluster, the manager keeps only the right to ask who a caller is and what it may do.
- target:
    kind: ClusterRoleBinding
    name: mnemo-manager
  patch: |
    - op: replace
      path: /roleRef/name
      value: system:auth-delegator
    - op: replace
      path: /metadata/name
      value: mnemo-auth-delegator
