{{- /*
The objects are those of the kustomizations, which `make manifests` copies into sources/.
Each is moved to the release's namespace, and adapted to the values by _adapt.tpl.
*/}}
{{- $patterns := list "crd/*" "rbac/*" "manager/*" "webhook/manifests.yaml" "webhook/service.yaml" }}
{{- $patterns = append $patterns (ternary "cert-manager/*" "default/*" .Values.certificates.certManager) }}
{{- if .Values.dataAPI }}{{ $patterns = append $patterns "webhook/apiservice.yaml" }}{{ end }}
{{- if .Values.monitoring.enabled }}{{ $patterns = append $patterns "prometheus/*" }}{{ end }}

{{- range $pattern := $patterns }}
{{- range $_, $file := $.Files.Glob (print "sources/" $pattern) }}
{{- range toString $file | replace "mnemo-system" $.Release.Namespace | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- include "mnemo.adapt" (list $ $object) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
