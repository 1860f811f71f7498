# In one pass, Helm would race the old pod's end. With a Job in between, the rules always come after it.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: post-upgrade, helm.sh/hook-weight: "1"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: upgauge.invalid/workload:builtin
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rules
  labels: {upgauge.invalid/rules: "true"}
  annotations: {helm.sh/hook: post-upgrade, helm.sh/hook-weight: "2"}
data:
  version: {{ .Chart.AppVersion | quote }}
