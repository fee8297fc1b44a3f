apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- deployment.yaml
- disruptionbudget.yaml
- flowcontrol.yaml
- metrics.yaml
