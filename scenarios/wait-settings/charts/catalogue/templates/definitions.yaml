{{- if eq .Values.route "definition" }}
{{- range $name, $row := .Values.rows }}
{{- $kind := printf "%sDisk" (camelcase $name) }}
---
apiVersion: cozystack.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: {{ $name }}
  {{- if $row.disableWait }}
  annotations: {release.cozystack.io/helm-install-disable-wait: "true"}
  {{- end }}
spec:
  application: {kind: {{ $kind }}, singular: {{ lower $kind }}, plural: {{ lower $kind }}s}
  release:
    # Every version of the platform syncs labels, so this one shows when a sync has reached a release.
    labels: {catalogue: {{ $.Chart.AppVersion | quote }}}
    {{- include "release" (list $ $row) | nindent 4 }}
{{- end }}
{{- end }}
