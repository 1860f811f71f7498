# yaml-language-server: $schema=../schema.json
upgauge: 1
name: shard-starvation
description: Disks that never become ready must not take every worker of their shard.
timeScale: 60
platform: reference

parameters:
  workers: {default: 5, description: The workers of the shard that all disks share.}
  disks: {default: 4, description: How many disks are stuck.}
  source: {default: http, values: [http, clone], description: A URL that answers 404 or a clone that never ends.}
  timeout: {default: 10m, description: The upgrade timeout of a stuck disk.}

flux:
  shards: {shard0: "${workers}"}

steps:
  - deploy: 1.0.0

  # The disks are installed before there is an importer, so no install can see a DataVolume's status.
  - apply: healthy.yaml
  - apply:
      create:
        apiVersion: apps.cozystack.io/v1alpha1
        kind: VMDisk
        metadata: {name: "stuck-${i}", namespace: tenant-a}
        spec: {source: {http: {url: "${url:origin}/missing.img"}}}
    repeat: ${disks}
    when: {source: http}
  - apply:
      create:
        apiVersion: apps.cozystack.io/v1alpha1
        kind: VMDisk
        metadata: {name: "stuck-${i}", namespace: tenant-a}
        spec: {source: {pvc: {namespace: tenant-a, name: vm-disk-healthy}}, storageClass: another}
    repeat: ${disks}
    when: {source: clone}
  - wait: {object: HelmRelease/*/vm-disk-healthy, count: 2, until: {Ready: true}}
  - wait: {object: HelmRelease/tenant-a/vm-disk-stuck-*, count: "${disks}", until: {Ready: true}}
  - apply: {patch: HelmRelease/tenant-a/vm-disk-stuck-*, merge: {spec: {upgrade: {timeout: "${timeout}"}}}}
  - wait:
      object: HelmRelease/tenant-a/vm-disk-stuck-*
      until: {cel: self.status.observedGeneration == self.metadata.generation}

  - apply: builtin:fixtures/cdi/manifests/importer.yaml
  - wait: {object: DataVolume/*/vm-disk-healthy, count: 2, until: {Ready: true}}
  - wait: {object: DataVolume/tenant-a/vm-disk-stuck-*, until: {Running: {status: false, reason: Error}}}
    when: {source: http}
  - wait: {object: DataVolume/tenant-a/vm-disk-stuck-*, until: {Ready: false}}
    when: {source: clone}

  # The healthy releases ask just after the stuck ones have begun, when a whole timeout lies ahead.
  - apply: {reconcile: HelmRelease/tenant-a/vm-disk-stuck-*, force: true, wait: false}
    as: stuck
  - wait:
      object: HelmRelease/tenant-a/vm-disk-stuck-*
      until: {Ready: {status: Unknown, message: Running 'upgrade'}}
  - apply: {reconcile: HelmRelease/*/vm-disk-healthy, force: true}
    as: asked
  - title: wait until every stuck disk has failed and is trying again
    wait:
      object: HelmRelease/tenant-a/vm-disk-stuck-*
      until:
        Ready: {status: Unknown, message: Running 'upgrade'}
        cel: self.status.history[0].status == "failed"
    deadline: ${timeout}

checks:
  - name: same-tenant
    hold: {release: tenant-a/vm-disk-healthy, since: asked, queueing: 5m}
  - name: other-tenant
    hold: {release: tenant-b/vm-disk-healthy, since: asked, queueing: 5m}
  - name: healthy-upgrades
    count: {actions: "*/vm-disk-healthy", since: stuck, action: upgrade, outcome: succeeded, exactly: 2}

  # timeout / (timeout + 30s) is 95.2% at 10m and 98.4% at 30m. It holds where a retry finds a free worker.
  - name: duty-cycle
    hold: {release: tenant-a/vm-disk-stuck-*, since: stuck, dutyCycle: {min: 93%, max: 97%}}
    when: {case: four-stuck, timeout: 10m}
  - name: duty-cycle
    hold: {release: tenant-a/vm-disk-stuck-*, since: stuck, dutyCycle: {min: 97.2%, max: 99.2%}}
    when: {case: more-workers, timeout: 30m}

cases:
  - name: more-workers
    description: With a sixth worker, five stuck disks leave room. A longer timeout changes little.
    with: {workers: 6, disks: 5, timeout: 30m}
    timeScale: 30
  - name: four-stuck
    description: Four stuck disks leave one of five workers free.
    # An upgrade's own work is not scaled. At 30, a busy machine moves the duty cycle by up to three points.
    timeScale: 15
  - name: five-stuck
    description: Five stuck disks starve their own tenant, and another whose disks share the shard.
    with: {disks: 5}
    fails: [same-tenant, other-tenant]
    because: got 404
  - name: five-clones
    description: A clone that never ends does the same, and reports no error.
    with: {disks: 5, source: clone}
    fails: [same-tenant, other-tenant]
    because: DataVolume/tenant-a/vm-disk-stuck-
  - name: more-workers-more-disks
    description: The sixth worker only moves the threshold to six disks.
    with: {workers: 6, disks: 6}
    fails: [same-tenant, other-tenant]
    because: got 404
