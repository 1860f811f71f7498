apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: app}
  interval: 10h
  timeout: 10m
  upgrade:
    strategy: {name: RetryOnFailure, retryInterval: 3m}
  values:
    insist: ${insist}
