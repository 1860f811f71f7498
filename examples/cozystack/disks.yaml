apiVersion: v1
kind: Namespace
metadata:
  name: tenant-a
---
apiVersion: v1
kind: Secret
metadata: {name: cozystack-values, namespace: tenant-a}
stringData:
  values.yaml: "{_cluster: {}, _namespace: {}}"
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: healthy, namespace: tenant-a}
spec:
  storageClass: simulated
  source:
    http:
      url: ${url:origin}/healthy.img
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: broken, namespace: tenant-a}
spec:
  storageClass: simulated
  source:
    http:
      url: ${url:origin}/missing.img
