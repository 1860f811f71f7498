# yaml-language-server: $schema=../schema.json
upgauge: 1
name: update-storm
description: A controller that waits for a workload must not flood the API server with updates that change nothing.
platform: reference

parameters:
  platform: {default: 1.3.0, description: The version of the platform.}

# A rate needs no time scale. This keeps the platform's install short without one.
flux:
  requeueDependency: 500ms
  shards: {shard0: null}

steps:
  - deploy: ${platform}
    deadline: 1m
  - apply: monitor.yaml
  - wait: {object: WorkloadMonitor/tenant-a/control-plane, until: {cel: self.status.operational == false}}
    deadline: 10s
    as: waiting

  # These updates would break the limit too, if they were taken for no-ops.
  - apply: {patch: ConfigMap/tenant-a/counter, merge: {data: {count: "${i}"}}}
    repeat: 10
  - soak: 10s

  - apply: {patch: WorkloadMonitor/tenant-a/control-plane, merge: {spec: {minReplicas: 0}}}
    as: mended
  - wait: {object: WorkloadMonitor/tenant-a/control-plane, until: {cel: self.status.operational}}
    deadline: 10s

checks:
  - name: no-storm
    count: {writes: all, noOp: true, since: waiting, until: mended, per: 1h, max: 1800}
  - name: real-updates
    count: {writes: ConfigMap/tenant-a/counter, verbs: patch, since: waiting, exactly: 10}
  - name: no-watch-shows-it
    unchanged:
      object: WorkloadMonitor/tenant-a/control-plane
      since: waiting
      until: mended
      fields: [metadata.resourceVersion]

  # One write in 286 ms is about 12,600 an hour. Events that were counted twice would double the figure.
  - name: counted-once
    count:
      writes: WorkloadMonitor/tenant-a/control-plane
      writer: "*:cozystack-controller"
      noOp: true
      since: waiting
      until: mended
      per: 1h
      min: 8000
      max: 13500
    when: {case: polling}

cases:
  - name: polling
    description: Before 1.3.0 the controller polls a monitor that is not operational, and writes at every poll.
    with: {platform: 1.2.0}
    fails: [no-storm]
    because: system:serviceaccount:cozy-system:cozystack-controller made
  - name: watching
    description: The controller writes a status only when it has changed.
