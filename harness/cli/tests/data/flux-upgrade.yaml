upgauge: 1
name: flux-upgrade
description: Once Flux waits for custom resources, a 404 disk that held nothing starts to hold a worker.
timeScale: 60
platform: reference
flux:
  featureGates: {UseHelm3Defaults: true}

steps:
  - deploy: 1.0.0
  - apply: [builtin:fixtures/cdi/manifests/importer.yaml, builtin:scenarios/worker-hold/disks.yaml]
  - wait: {object: DataVolume/tenant-a/vm-disk-broken, until: {Running: {status: false, reason: Error}}}
  - wait: {object: HelmRelease/tenant-a/vm-disk-*, count: 2, until: {Ready: true}}

  # The network release is still waiting for its pod when Flux is replaced.
  - simulate: {pods: {labels: {app: cni}}, readyAfter: 10h}
  - deploy: {version: 1.1.0, wait: false}
    as: old-flux
  - wait:
      object: HelmRelease/tenant-a/vm-disk-*
      until: {Ready: true, cel: 'self.status.history[0].chartVersion.startsWith("1.1.0")'}
  - wait: {object: HelmRelease/cozy-system/network, until: {Ready: {status: Unknown, message: upgrade}}}
  - deploy: {flux: {featureGates: {UseHelm3Defaults: false}}}
    as: new-flux
  - apply: {reconcile: HelmRelease/tenant-a/vm-disk-broken, force: true}

checks:
  - name: before
    hold: {release: tenant-a/vm-disk-broken, since: old-flux, until: new-flux, longest: 5m}
  - name: after
    hold: {release: tenant-a/vm-disk-broken, since: new-flux.done, longest: 5m}

cases:
  - {name: gate-off, fails: [after], because: DataVolume}
