apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: policy, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: policy}
  interval: 10h
  timeout: 30m
  install: {disableWait: true}
  upgrade:
    disableWait: true
    strategy: {name: RetryOnFailure, retryInterval: 30s}
  values:
    strategy: ${strategy}
