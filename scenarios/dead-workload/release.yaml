apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: vm, namespace: default}
spec:
  chartRef: {kind: ExternalArtifact, name: vm}
  interval: 10h
  timeout: 12m
  waitStrategy:
    name: ${waitStrategy}
  # Without this, the poller takes a disk that has no status yet for a finished one. `legacy` ignores it.
  healthCheckExprs:
    - apiVersion: cdi.kubevirt.io/v1beta1
      kind: DataVolume
      current: status.phase == "Succeeded"
