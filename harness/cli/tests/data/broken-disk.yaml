upgauge: 1
name: broken-disk
description: Whether a version of the reference platform calls a 404 disk ready.
timeScale: 60
platform: reference

parameters:
  version: {default: 1.0.0}

steps:
  - simulate: {origin: /healthy.img, status: 200}
  - deploy: ${version}
  - apply: builtin:scenarios/worker-hold/disks.yaml
  - wait: {object: HelmRelease/tenant-a/vm-disk-*, count: 2, until: {Ready: true}}
  - apply: builtin:fixtures/cdi/manifests/importer.yaml
  - wait: {object: DataVolume/tenant-a/vm-disk-broken, until: {Running: {status: false, reason: Error}}}
  - wait: {object: VMDisk/tenant-a/healthy, until: {WorkloadsReady: true}}

checks:
  - name: workloads-ready
    state: {object: VMDisk/tenant-a/broken, eventually: {WorkloadsReady: true}}
