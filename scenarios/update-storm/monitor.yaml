apiVersion: v1
kind: Namespace
metadata: {name: tenant-a}
---
# Its pods never come, as when a quota refuses them.
apiVersion: cozystack.io/v1alpha1
kind: WorkloadMonitor
metadata: {name: control-plane, namespace: tenant-a}
spec:
  minReplicas: 2
  selector: {app: control-plane}
  pollInterval: ${delay:286ms}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: counter, namespace: tenant-a}
