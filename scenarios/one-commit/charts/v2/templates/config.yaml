apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  database: {{ (.Values.database).host | default .Values.dbHost | quote }}
  chart: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
