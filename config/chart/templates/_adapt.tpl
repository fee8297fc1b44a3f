{{/* These change an object in place, and print nothing. */}}

{{- define "mnemo.adapt" }}
{{- $top := first . }}{{ $object := last . }}{{ $values := $top.Values }}{{ $annotations := dict }}
{{- $isWebhook := hasSuffix "WebhookConfiguration" $object.kind }}

{{- /* Deleting a CRD deletes its objects, and without the webhooks anyone who may patch those could corrupt them. */}}
{{- if or $isWebhook (eq $object.kind "CustomResourceDefinition") }}
  {{- $_ := set $annotations "helm.sh/resource-policy" "keep" }}
{{- end }}
{{- if eq $object.kind "CustomResourceDefinition" }}
  {{- $_ := set $annotations "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
  {{- $_ := set $annotations "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- end }}
{{- if and $values.certificates.certManager (or $isWebhook (eq $object.kind "APIService")) }}
  {{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print $top.Release.Namespace "/mnemo-webhook") }}
{{- end }}

{{- if eq $object.kind "Deployment" }}
  {{- include "mnemo.deployment" . }}
{{- else if eq $object.kind "ServiceAccount" }}
  {{- $annotations = $values.serviceAccountAnnotations }}
{{- else if and $isWebhook (not $values.dataAPI) }}
  {{- range $object.webhooks }}
    {{- if eq .name "views.mnemo.dev" }}
      {{- $service := dict "namespace" $top.Release.Namespace "name" "mnemo-webhook" "path" "/admit/views" }}
      {{- $_ := set .clientConfig "service" $service }}
    {{- end }}
  {{- end }}
{{- else if and $values.namespaces (eq $object.kind "ClusterRoleBinding") (eq $object.metadata.name "mnemo-manager") }}
  {{- $_ := set $object.metadata "name" "mnemo-auth-delegator" }}
  {{- $_ := set $object.roleRef "name" "system:auth-delegator" }}
{{- else if hasPrefix "monitoring.coreos.com/" $object.apiVersion }}
  {{- $_ := mergeOverwrite $object.metadata (dict "namespace" $top.Release.Namespace "labels" $values.monitoring.labels) }}
  {{- if and $values.certificates.certManager (eq $object.kind "ServiceMonitor") }}
    {{- $_ := set (first $object.spec.endpoints).tlsConfig.ca.secret "name" "mnemo-webhook-tls" }}
  {{- end }}
{{- end }}

{{- with $annotations }}{{ $_ := mergeOverwrite $object.metadata (dict "annotations" .) }}{{ end }}
{{- end }}

{{- define "mnemo.deployment" }}
{{- $top := first . }}{{ $spec := (last .).spec }}{{ $values := $top.Values }}{{ $embedder := $values.embedder }}
{{- $pod := $spec.template.spec }}{{ $container := first $pod.containers }}
{{- $_ := set $container "image" (required "set image to the manager's, which `make image` builds" $values.image) }}

{{- $flags := dict
  "namespaces" (join "," $values.namespaces)
  "bucket" $values.bucket.url "default-storage" $values.bucket.defaultStorage
  "embedder-url" $embedder.url "embedder-model" $embedder.model "embedder-min-similarity" $embedder.minSimilarity
  "embedder-query-prefix" $embedder.queryPrefix "embedder-text-prefix" $embedder.textPrefix }}
{{- if ne $top.Release.Namespace "mnemo-system" }}
  {{- $_ := set $flags "system-namespace" $top.Release.Namespace }}
{{- end }}
{{- if $values.certificates.certManager }}
  {{- $_ := set $flags "rotate-certificates" "false" }}
  {{- $_ := set $pod "volumes" (list (dict "name" "certificates" "secret" (dict "secretName" "mnemo-webhook-tls"))) }}
{{- end }}
{{- with $values.bucket.credentialsSecret }}
  {{- $_ := set $container "envFrom" (list (dict "secretRef" (dict "name" .))) }}
{{- end }}
{{- with $embedder.keySecret }}
  {{- $_ := set $flags "embedder-key-file" "/embedder/key" }}
  {{- $_ := set $pod "volumes" (append $pod.volumes (dict "name" "embedder" "secret" (dict "secretName" .))) }}
  {{- $mount := dict "name" "embedder" "mountPath" "/embedder" "readOnly" true }}
  {{- $_ := set $container "volumeMounts" (append $container.volumeMounts $mount) }}
{{- end }}

{{- $args := $container.args }}
{{- range $name, $value := $flags }}
  {{- if toString $value }}{{ $args = append $args (printf "--%s=%v" $name $value) }}{{ end }}
{{- end }}
{{- $_ := set $container "args" (concat $args $values.extraArgs) }}
{{- $_ := mergeOverwrite $container $values.container }}
{{- $_ := mergeOverwrite $pod $values.pod }}
{{- $_ := mergeOverwrite $spec $values.deployment }}
{{- end }}
