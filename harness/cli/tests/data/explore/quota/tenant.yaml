apiVersion: v1
kind: ResourceQuota
metadata: {name: tenant, namespace: tenant}
spec:
  hard: {requests.cpu: 24}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: control-plane, namespace: tenant}
spec:
  interval: 10h
  timeout: 10m
  chartRef: {kind: ExternalArtifact, name: workloads}
  install: {disableWait: true}
  values:
    maxUnavailable: ${maxUnavailable}
    workloads:
      control-plane: {replicas: 2, request: 360m}
