# The manager's aggregated API, which serves reads and writes to any language, and the admission of Views.
#
# WHILE THIS IS UNAVAILABLE, NO NAMESPACE IN THE WHOLE CLUSTER FINISHES DELETING.
# Delete it before you stop the manager for long. config/no-data-api installs Mnemo without it.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.data.mnemo.dev
  annotations:
    kubernetes.io/description: >-
      Served by the Deployment mnemo-manager in mnemo-system. While it is unavailable no namespace in the
      cluster finishes deleting: start the manager, or delete this APIService, which holds no data.
spec:
  group: data.mnemo.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: mnemo-system, name: mnemo-webhook}
