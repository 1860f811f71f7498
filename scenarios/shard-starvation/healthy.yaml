apiVersion: v1
kind: Namespace
metadata: {name: tenant-a}
---
apiVersion: v1
kind: Namespace
metadata: {name: tenant-b}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: healthy, namespace: tenant-a}
spec: {source: {blank: {}}}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: healthy, namespace: tenant-b}
spec: {source: {blank: {}}}
