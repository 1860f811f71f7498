apiVersion: v1
kind: Namespace
metadata: {name: tenant-a}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: catalogue, namespace: cozy-system}
spec:
  interval: 10h
  timeout: 10m
  chartRef: {kind: ExternalArtifact, name: catalogue}
  values:
    route: ${route}
