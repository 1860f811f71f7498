# yaml-language-server: $schema=../schema.json
upgauge: 1
name: dead-workload
description: A release must not be Ready over a disk that cannot be provisioned.
timeScale: 60

parameters:
  waitStrategy: {default: poller, values: [poller, legacy], description: How Helm waits for the upgrade.}

steps:
  - apply: [builtin:fixtures/cdi/manifests/crd.yaml, builtin:fixtures/cdi/manifests/importer.yaml]
  - apply: {chart: chart, artifact: default/vm, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  # This version adds a disk of a storage class that the cluster lacks.
  - apply: {chart: chart, artifact: default/vm, version: 1.1.0}
  - wait: {object: DataVolume/default/vm-data, until: {Bound: false}}
  - wait: {object: HelmRelease/default/vm, until: {Released: {message: vm@1.1.0}}}
    as: attempted
  - soak: 1m

checks:
  - name: green-means-working
    state:
      object: HelmRelease/default/vm
      with: {disk: DataVolume/default/vm-data}
      since: attempted
      never: {Ready: true, cel: disk.status.phase != "Succeeded"}
  - name: failure-shows
    state:
      object: HelmRelease/default/vm
      since: attempted
      eventually: {Ready: {status: false, message: DataVolume/default/vm-data}}

cases:
  - name: not-awaited
    description: Helm's legacy wait ignores custom resources, so the upgrade succeeds.
    with: {waitStrategy: legacy}
    fails: [green-means-working, failure-shows]
    because: PersistentVolumeClaim/default/vm-data
  - name: awaited
    description: The upgrade waits for the disk, fails, and names it.
