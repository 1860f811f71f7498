apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: db}
  interval: 10h
  timeout: 11m
  install: {disableWait: true}
  uninstall: {disableWait: true}
  upgrade: ${onFailure}
