apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: platform, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: platform}
  interval: 10h
  timeout: 12m
  upgrade:
    disableWait: ${disableWait}
