{{- $authority := dict }}
{{- if semverCompare ">=1.1.0" .Chart.AppVersion }}
{{- $authority = lookup "v1" "ConfigMap" .Release.Namespace "authority" }}
{{- if and .Values.insist (not $authority) }}
{{- fail "the ConfigMap authority does not exist yet" }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  version: {{ .Chart.AppVersion | quote }}
{{- with $authority }}
  trust: {{ $.Release.Name }}-trust
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-trust
data:
  issuer: {{ .data.issuer | quote }}
{{- end }}
