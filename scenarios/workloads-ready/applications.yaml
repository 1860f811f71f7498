apiVersion: v1
kind: Namespace
metadata: {name: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: broken, namespace: tenant-a}
spec: {source: {http: {url: "${url:origin}/missing.img"}}}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMDisk
metadata: {name: late, namespace: tenant-a}
spec: {source: {http: {url: "${url:origin}/late.img"}}}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: VMInstance
metadata: {name: desktop, namespace: tenant-a}
spec: {running: false}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: Redis
metadata: {name: cache, namespace: tenant-a}
spec: {replicas: 2}
