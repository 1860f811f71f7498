apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata:
  name: {{ .Release.Name }}
spec:
  source: {blank: {}}
{{- if and .Values.deployment (semverCompare ">=2" .Chart.Version) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: workload
          image: upgauge.invalid/workload:builtin
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
{{- end }}
