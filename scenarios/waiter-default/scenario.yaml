# yaml-language-server: $schema=../schema.json
upgauge: 1
name: waiter-default
description: A change in Flux's own defaults must not make an untouched release keep a worker.
timeScale: 60

parameters:
  waiter: {default: unset, values: [unset, legacy], description: The `waitStrategy` that the release names.}

# Flux up to 2.7 waited as Helm 3 does, for built-in kinds alone.
flux:
  featureGates: {UseHelm3Defaults: true}

steps:
  - apply: [builtin:fixtures/cdi/manifests/crd.yaml, builtin:fixtures/cdi/manifests/importer.yaml]
  - apply: {chart: chart, artifact: default/disk}
  - apply: {create: release.yaml, wait: true}
  - wait: {object: DataVolume/default/disk, until: {Running: {status: false, reason: Error}}}
  - apply: {patch: HelmRelease/default/disk, merge: {spec: {waitStrategy: {name: legacy}}}}
    when: {waiter: legacy}
  - apply: {reconcile: HelmRelease/default/disk, force: true}
    as: before

  # Neither the chart nor the release changes. The forced upgrade stands for the next one, whatever brings it.
  - deploy: {flux: {featureGates: {UseHelm3Defaults: false}}}
    as: upgrade
  - apply: {reconcile: HelmRelease/default/disk, force: true}

checks:
  - name: harmless-before
    hold: {release: default/disk, since: before, until: upgrade, longest: 5m}
  - name: worker-hold
    hold: {release: default/disk, since: upgrade, longest: 5m}

cases:
  - name: default-changes
    description: The new default waits for every kind, and so for a disk that has been stuck all along.
    fails: [worker-hold]
    because: DataVolume/default/disk
  - name: pinned
    description: The release names the waiter that it had.
    with: {waiter: legacy}
