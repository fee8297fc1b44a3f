# Roles for people and agents. Grant one in a namespace with a RoleBinding.
# None is aggregated into the cluster's view, edit or admin: memories are often personal.

# Reads everything that Mnemo holds in the namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-reader
rules:
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts, pages, records, views, contentcontracts, memoryapplies, transcriptappends]
  verbs: [get, list, watch]
---
# Writes through command objects and reads nothing: `get` on those would show other agents' text.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-agent
rules:
- apiGroups: [mnemo.dev]
  resources: [memoryapplies, transcriptappends]
  verbs: [create]
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts]
  verbs: [apply]
---
# Reads, writes, configures, redacts and deletes. The webhook limits it to Custom Records.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-editor
rules:
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts, records, views, contentcontracts, memoryapplies, transcriptappends]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts]
  verbs: [apply]
- apiGroups: [mnemo.dev]
  resources: [transcripts]
  verbs: [redact]
- apiGroups: [mnemo.dev]
  resources: [pages]
  verbs: [get, list, watch]
---
# Takes and restores backups. It can create an entity with any content and history, so trust it as an editor.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-restorer
rules:
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts, pages, records, views, contentcontracts]
  verbs: [get, list, watch, create]
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts, records]
  verbs: [restore]
# Without the verb apply, it can create only copies of commands, which never run.
- apiGroups: [mnemo.dev]
  resources: [memoryapplies, transcriptappends]
  verbs: [create]
# A restore that fails removes what it created.
- apiGroups: [mnemo.dev]
  resources: [memories, transcripts, pages]
  verbs: [delete]
---
# For Prometheus. Grant it with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
