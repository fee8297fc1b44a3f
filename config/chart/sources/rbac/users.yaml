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
- apiGroups: [data.mnemo.dev]
  resources: [memories/items, memories/receipts, memories/log, memories/head, memories/pages, memories/mcp,
    transcripts/messages, transcripts/receipts, transcripts/log, transcripts/head, transcripts/pages, views/capture]
  verbs: [get]
- apiGroups: [data.mnemo.dev]
  resources: [memories/search, transcripts/search, searches, captures, memories/mcp]
  verbs: [create]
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
# Writes through the data API, and learns what its own writes did. It reads no content.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-writer
rules:
- apiGroups: [data.mnemo.dev]
  resources: [memories/changes, transcripts/messages, memories/mcp]
  verbs: [create]
- apiGroups: [data.mnemo.dev]
  resources: [memories/mcp]
  verbs: [get]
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
- apiGroups: [data.mnemo.dev]
  resources: [memories/items, memories/receipts, memories/log, memories/head, memories/pages, memories/mcp,
    transcripts/messages, transcripts/receipts, transcripts/log, transcripts/head, transcripts/pages, views/capture]
  verbs: [get]
- apiGroups: [data.mnemo.dev]
  resources: [memories/search, transcripts/search, searches, captures, memories/mcp]
  verbs: [create]
- apiGroups: [data.mnemo.dev]
  resources: [memories/changes, transcripts/messages, transcripts/redactions]
  verbs: [create]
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
- apiGroups: [data.mnemo.dev]
  resources: [memories/pages, transcripts/pages]
  verbs: [create, delete]
- apiGroups: [data.mnemo.dev]
  resources: [memories/items, memories/receipts, memories/log, memories/head, memories/pages, memories/mcp,
    transcripts/messages, transcripts/receipts, transcripts/log, transcripts/head, transcripts/pages, views/capture]
  verbs: [get]
- apiGroups: [data.mnemo.dev]
  resources: [memories/search, transcripts/search, searches, captures, memories/mcp]
  verbs: [create]
---
# For Prometheus. Grant it with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mnemo-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
