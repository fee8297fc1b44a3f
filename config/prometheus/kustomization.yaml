# Scraping and alerts for the Prometheus Operator: kubectl apply -k config/prometheus
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mnemo-system
resources:
- monitor.yaml
- rules.yaml
