apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata:
  name: {{ .Release.Name }}
spec:
  redis:
    replicas: {{ .Values.replicas }}
---
apiVersion: cozystack.io/v1alpha1
kind: WorkloadMonitor
metadata:
  name: {{ .Release.Name }}
spec:
  kind: redis
  minReplicas: 1
  selector:
    app.kubernetes.io/instance: {{ .Release.Name }}
