apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels:
    fleet: {{ .Chart.AppVersion | quote }}
data:
  version: {{ .Chart.AppVersion | quote }}
