apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  {{- if .Values.limited }}
  activeDeadlineSeconds: {{ .Values.limitSeconds }}
  {{- end }}
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: upgauge.invalid/workload:builtin
