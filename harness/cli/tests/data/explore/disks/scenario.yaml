upgauge: 1
name: disks
description: "`worker-hold` with healthy disks, and with nothing that comes late."
timeScale: 60
platform: reference

parameters:
  to: {default: 1.2.0}

steps:
  - simulate: {origin: /healthy.img, status: 200}
  - deploy: 1.1.0
  - apply: disks.yaml
  - wait: {object: HelmRelease/tenant-a/vm-disk-*, count: 2, until: {Ready: true}}
  - apply: builtin:fixtures/cdi/manifests/importer.yaml
  - wait: {object: DataVolume/tenant-a/vm-disk-*, count: 2, until: {Ready: true}}

  # A release from before the wait settings existed has neither field.
  - apply:
      patch: HelmRelease/tenant-a/vm-disk-old
      merge: {spec: {healthCheckExprs: null, waitStrategy: null}}
  - wait:
      object: HelmRelease/tenant-a/vm-disk-old
      until: {Ready: true, cel: self.status.observedGeneration == self.metadata.generation}

  - deploy: ${to}
    as: upgrade
  - wait:
      object: HelmRelease/tenant-a/vm-disk-*
      count: 2
      until:
        Ready: true
        cel: self.status.history[0].chartVersion.startsWith("${to}")

checks:
  - name: worker-hold
    hold: {release: tenant-a/vm-disk-*, since: upgrade, total: 5m}
  - name: disks-ready
    state: {object: VMDisk/tenant-a/*, since: upgrade, eventually: {WorkloadsReady: true}}
