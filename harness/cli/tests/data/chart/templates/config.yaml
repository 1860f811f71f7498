apiVersion: v1
kind: ConfigMap
metadata:
  name: app
data:
  greeting: {{ .Values.greeting | quote }}
  database: postgres://app:{{ .Values.password }}@db
