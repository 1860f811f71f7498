apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: control-plane, namespace: created}
spec:
  interval: 10h
  timeout: 10m
  chartRef: {kind: ExternalArtifact, name: workloads, namespace: platform}
  install: {disableWait: true}
  upgrade: {disableWait: true}
  values:
    progressDeadlineSeconds: ${seconds:10m}
    maxUnavailable: ${maxUnavailable}
    workloads:
      control-plane:
        replicas: 2
        request: 310m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: components, namespace: created}
spec:
  interval: 10h
  timeout: 10m
  chartRef: {kind: ExternalArtifact, name: workloads, namespace: platform}
  install: {disableWait: true}
  dependsOn: [{name: control-plane}]
  values:
    workloads:
      csi: {replicas: 1, containers: 7, request: "${csiRequest}"}
      controller: {replicas: 2, request: 125m}
      etcd: {replicas: 3, request: 100m}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: control-plane, namespace: upgraded}
spec:
  interval: 10h
  timeout: 10m
  chartRef: {kind: ExternalArtifact, name: workloads, namespace: platform}
  install: {disableWait: true}
  upgrade: {disableWait: true}
  values:
    progressDeadlineSeconds: ${seconds:10m}
    maxUnavailable: ${maxUnavailable}
    workloads:
      control-plane:
        replicas: 2
        request: 310m
        sidecar: 50m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: components, namespace: upgraded}
spec:
  interval: 10h
  timeout: 10m
  chartRef: {kind: ExternalArtifact, name: workloads, namespace: platform}
  install: {disableWait: true}
  dependsOn: [{name: control-plane}]
  values:
    workloads:
      csi: {replicas: 1, containers: 7, request: "${csiRequest}"}
      controller: {replicas: 2, request: 125m}
      etcd: {replicas: 3, request: 100m}
