# yaml-language-server: $schema=../schema.json
upgauge: 1
name: hung-source
description: A chart server that does not deliver must not keep a worker.
# The pauses between downloads, 5 s and then 10 s, cannot be scaled. So this runs in real time, with
# shorter settings than the defaults of 30 s and 9 retries.
timeScale: 1
flux:
  args: {helm-controller: [--http-timeout=3s, --http-retry=2]}

parameters:
  server: {default: hangs-once, values: [hangs-once, unavailable], description: What the chart server does.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}
    deadline: 30s

  - fault: {charts: default/app, hang: true}
    when: {server: hangs-once}
  - fault: {charts: default/app, status: 503}
    when: {server: unavailable}
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
    as: upgrade

  - soak: 4s
    when: {server: hangs-once}
  - wait: {object: HelmRelease/default/app, until: {Ready: {reason: ArtifactFailed}}}
    deadline: 30s
    when: {server: unavailable}
  # A connection that hangs stays so. Only helm-controller's own timeout gets the worker out of it.
  - fault: undo
  - wait: {object: HelmRelease/default/app, until: {Ready: {status: true, message: app@1.1.0}}}
    deadline: 30s

checks:
  # The minimum shows that a download did run into the fault.
  - name: worker-hold
    hold: {release: default/app, since: upgrade, longest: {min: 3s, max: 12s}}
  - name: one-upgrade
    count: {actions: default/app, since: upgrade, exactly: 1}

cases:
  - name: unavailable
    description: The worker sits through every download retry, in a hold with no Helm action.
    with: {server: unavailable}
    fails: [worker-hold]
    because: ArtifactFailed
  - name: hangs-once
    description: The server accepts and never answers. The download times out, and the next one works.
