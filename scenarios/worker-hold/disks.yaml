apiVersion: v1
kind: Namespace
metadata:
  name: tenant-a
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: healthy, namespace: tenant-a}
spec:
  source:
    http:
      url: ${url:origin}/healthy.img
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: broken, namespace: tenant-a}
spec:
  source:
    http:
      url: ${url:origin}/missing.img
