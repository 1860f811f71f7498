{{- if eq .Values.route "component" }}
apiVersion: cozystack.io/v1alpha1
kind: Package
metadata:
  name: disks
spec:
  components:
    {{- range $name, $row := .Values.rows }}
    - name: {{ $name }}
      values: {{ $row.values | default dict | toJson }}
      install:
        namespace: tenant-a
        disableWait: {{ $row.disableWait | default false }}
        {{- include "release" (list $ $row) | nindent 8 }}
    {{- end }}
{{- end }}
