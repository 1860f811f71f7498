# yaml-language-server: $schema=../schema.json
upgauge: 1
name: worker-hold
description: A disk whose import gets a 404 must not keep a worker during an upgrade.
timeScale: 60
platform: reference

parameters:
  from: {default: 1.1.0, description: The version that is installed first.}
  to: {default: 1.3.0, description: The version to upgrade to.}

steps:
  - simulate: {origin: /healthy.img, status: 200}
  - deploy: ${from}

  # The disks are installed before there is an importer, so no install can see a DataVolume's status.
  # That leaves them as old disks are: Ready, whatever became of their import.
  - apply: disks.yaml
  - wait: {object: HelmRelease/tenant-a/vm-disk-*, count: 2, until: {Ready: true}}
  - apply: builtin:fixtures/cdi/manifests/importer.yaml
  - wait: {object: DataVolume/tenant-a/vm-disk-healthy, until: {Ready: true}}
  - wait: {object: DataVolume/tenant-a/vm-disk-broken, until: {Running: {status: false, reason: Error}}}

  # A release from before the wait settings existed has neither field.
  - apply:
      patch: HelmRelease/tenant-a/vm-disk-broken
      merge: {spec: {healthCheckExprs: null, waitStrategy: null}}
  - wait:
      object: HelmRelease/tenant-a/vm-disk-broken
      until: {Ready: true, cel: self.status.observedGeneration == self.metadata.generation}

  - simulate: {pods: {labels: {app: cni}}, readyAfter: 12m38s}
  - deploy: ${to}
    as: upgrade

  # Before 1.2.0 the fields never arrive, so there is only the sync's budget to wait out.
  - soak: 5m
    when: {to: [1.0.0, 1.1.0]}
  - wait:
      object: HelmRelease/tenant-a/vm-disk-*
      count: 2
      until:
        Ready: true
        cel: self.status.history[0].chartVersion.startsWith("${to}")
    unless: {to: [1.0.0, 1.1.0]}
  - apply: {reconcile: HelmRelease/tenant-a/vm-disk-broken, force: true}
    as: forced
    unless: {to: [1.0.0, 1.1.0]}

moments:
  artifact-changed:
    object: ExternalArtifact/cozy-system/vm-disk
    since: upgrade
    changes: status.artifact.revision
  definition-changed:
    object: ApplicationDefinition/vm-disk
    since: upgrade
    becomes: {cel: 'self.metadata.labels["app.kubernetes.io/version"] == "${to}"'}
  controller-running:
    object: {kind: Pod, namespace: cozy-system, labels: {app: cozystack-controller, version: "${to}"}}
    since: upgrade
    becomes: {cel: self.status.phase == "Running"}
  spec-synced:
    object: HelmRelease/tenant-a/vm-disk-broken
    with: {definition: ApplicationDefinition/vm-disk}
    since: upgrade
    becomes:
      cel: >-
        has(self.spec.healthCheckExprs) && has(self.spec.waitStrategy)
        && self.spec.healthCheckExprs == definition.spec.release.healthCheckExprs

checks:
  - name: worker-hold
    hold: {release: tenant-a/vm-disk-broken, since: upgrade, total: 5m}
  - name: sync-latency
    latency: {from: artifact-changed, to: spec-synced, within: 5m}
  - name: sync-lag
    latency: {from: [definition-changed, controller-running], to: spec-synced, within: 5m}
  - name: workloads-ready
    state: {object: VMDisk/tenant-a/broken, since: upgrade, eventually: {WorkloadsReady: false}}
  - name: healthy-disk-ready
    state: {object: VMDisk/tenant-a/healthy, since: upgrade, eventually: {WorkloadsReady: true}}
  - name: forced-upgrade
    hold: {release: tenant-a/vm-disk-broken, since: forced, longest: 3m}
    unless: {to: [1.0.0, 1.1.0]}

cases:
  - name: sync-late
    description: The disk chart changes long before the controller that syncs the wait settings is there.
    with: {from: 1.1.0, to: 1.2.0}
    fails: [worker-hold, sync-latency]
    because: DataVolume
  - name: sync-never
    description: The definition gets wait settings, but nothing carries them to existing releases.
    with: {from: 1.0.0, to: 1.1.0}
    fails: [worker-hold, sync-latency, sync-lag]
    because: DataVolume
  - name: sync-first
    description: The disk chart is published only after the wait settings are synced.
    with: {from: 1.1.0, to: 1.3.0}
