{{- range $name, $workload := .Values.workloads }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  replicas: {{ $workload.replicas }}
  progressDeadlineSeconds: {{ $.Values.progressDeadlineSeconds }}
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: {{ $.Values.maxUnavailable }}
  selector:
    matchLabels:
      app: {{ $name }}
  template:
    metadata:
      labels:
        app: {{ $name }}
        version: {{ $.Values.version | quote }}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        {{- range until ($workload.containers | default 1 | int) }}
        - name: main-{{ . }}
          image: upgauge.invalid/workload:builtin
          resources:
            requests:
              cpu: {{ $workload.request }}
        {{- end }}
        {{- with $workload.sidecar }}
        - name: sidecar
          image: upgauge.invalid/workload:builtin
          resources:
            requests:
              cpu: {{ . }}
        {{- end }}
{{- end }}
