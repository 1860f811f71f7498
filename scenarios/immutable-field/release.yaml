apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: app}
  interval: 10h
  timeout: 20m
  install: {disableWait: true}
