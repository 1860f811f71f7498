apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: disk, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: disk}
  interval: 10h
  timeout: 10m
