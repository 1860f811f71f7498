apiVersion: v1
kind: Namespace
metadata: {name: created}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: tenant, namespace: created}
spec:
  hard:
    requests.cpu: ${quota}
---
apiVersion: v1
kind: Namespace
metadata: {name: upgraded}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: tenant, namespace: upgraded}
spec:
  hard:
    requests.cpu: ${quota}
