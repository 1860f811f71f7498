apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: default}
spec:
  interval: 60m
  timeout: 15m
  chartRef: {kind: ExternalArtifact, name: app}
