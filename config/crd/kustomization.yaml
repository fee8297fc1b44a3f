apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- mnemo.dev_contentcontracts.yaml
- mnemo.dev_memories.yaml
- mnemo.dev_memoryapplies.yaml
- mnemo.dev_pages.yaml
- mnemo.dev_records.yaml
- mnemo.dev_transcriptappends.yaml
- mnemo.dev_transcripts.yaml
- mnemo.dev_views.yaml
# Deleting a CRD deletes every object of its kind, so Flux and Argo CD are told never to.
commonAnnotations:
  kustomize.toolkit.fluxcd.io/prune: disabled
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
