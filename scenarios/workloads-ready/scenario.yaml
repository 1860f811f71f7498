# yaml-language-server: $schema=../schema.json
upgauge: 1
name: workloads-ready
description: An application's WorkloadsReady must follow what it runs, and its Ready must not.
timeScale: 60
platform: reference

parameters:
  platform: {default: 1.1.0, description: The version of the platform.}

steps:
  - deploy: ${platform}
  - apply: {chart: charts/vm, artifact: cozy-system/vm}
  - apply: {chart: charts/redis, artifact: cozy-system/redis}

  # The disks are installed before there is an importer, so no install can see a DataVolume's status.
  - apply: [definitions.yaml, applications.yaml]
  - wait: {object: HelmRelease/tenant-a/*, count: 4, until: {Ready: true}}
  - wait: {object: VMDisk/tenant-a/*, count: 2, until: {Ready: true}}
    as: installed
  - apply: builtin:fixtures/cdi/manifests/importer.yaml
  - wait: {object: DataVolume/tenant-a/*, count: 2, until: {Running: {status: false, reason: Error}}}
    as: down
  - soak: 4m

  - simulate: {origin: /late.img, status: 200}
    as: mending
  - apply: {patch: VMInstance/tenant-a/desktop, merge: {spec: {running: true}}}
  - apply: {create: redis-pods.yaml, wait: true}
  - wait: {object: Deployment/tenant-a/vm-desktop, until: {cel: self.status.readyReplicas == 1}}
  - wait: {object: DataVolume/tenant-a/vm-disk-late, until: {Ready: true}}
    as: up
  - soak: 4m

checks:
  - name: broken-disk
    state: {object: VMDisk/tenant-a/broken, since: down, eventually: {WorkloadsReady: false}, within: 4m}
  - name: late-disk-down
    state: {object: VMDisk/tenant-a/late, since: down, until: mending, eventually: {WorkloadsReady: false}}
  - name: late-disk-recovers
    state: {object: VMDisk/tenant-a/late, since: up, eventually: {WorkloadsReady: true}, within: 4m}
  - name: ready-ignores-disks
    state: {object: VMDisk/tenant-a/*, since: installed, always: {Ready: true}}

  - name: halted-vm
    state:
      object: VMInstance/tenant-a/desktop
      since: down
      until: mending
      eventually: {Ready: true, WorkloadsReady: {status: false, message: 0 of 1 pods}}
  - name: started-vm
    state: {object: VMInstance/tenant-a/desktop, since: up, eventually: {WorkloadsReady: true}, within: 4m}

  # Helm has nothing to wait for in a kind with no status, so only the monitor knows that no pod runs.
  - name: no-status-down
    state:
      object: Redis/tenant-a/cache
      with: {failover: RedisFailover/tenant-a/redis-cache}
      since: down
      until: mending
      eventually: {Ready: true, WorkloadsReady: false, cel: "!has(failover.status)"}
  - name: no-status-up
    state: {object: Redis/tenant-a/cache, since: up, eventually: {WorkloadsReady: true}, within: 4m}

cases:
  - name: pods-only
    description: The monitor counts only pods, and a disk needs none, so a disk with a 404 is called ready.
    with: {platform: 1.0.0}
    fails: [broken-disk, late-disk-down]
    because: it had WorkloadsReady=True
  - name: data-volumes
    description: The monitor also reads the phase of each DataVolume.
