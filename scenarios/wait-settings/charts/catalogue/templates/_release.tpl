{{/* The fields that a definition's `release` and a component's `install` share. Takes the root and a row. */}}
{{- define "release" -}}
{{- $root := first . }}
{{- $row := last . -}}
chartRef: {kind: ExternalArtifact, name: disk, namespace: {{ $root.Release.Namespace }}}
{{- if semverCompare ">=2" $root.Chart.Version }}
{{- with $row.waitStrategy }}
waitStrategy: {{ . }}
{{- end }}
{{- with $row.expressions }}
healthCheckExprs:
  {{- range . }}
  - {{ merge (dict) . (dict "apiVersion" "cdi.kubevirt.io/v1beta1" "kind" "DataVolume") | toJson }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
