# yaml-language-server: $schema=../schema.json
upgauge: 1
name: hook-deadline
description: A pre-upgrade Job that never exits must not keep a worker for the whole timeout.
timeScale: 60

parameters:
  limited: {default: true, values: [true, false], description: Whether the Job has a deadline of its own.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  - simulate: {jobs: default/migrate, outcome: hang}
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
    as: upgrade
  - wait: {object: HelmRelease/default/app, until: {Released: {message: app@1.1.0}}}

checks:
  - name: worker-hold
    hold: {release: default/app, since: upgrade, longest: 13m}
  - name: job-ends
    state: {object: Job/default/migrate, eventually: {Failed: {status: true, reason: DeadlineExceeded}}}
  - name: old-version-stays
    unchanged: {object: ConfigMap/default/app, since: upgrade, fields: [data]}

cases:
  - name: no-deadline
    description: Only the release's timeout ends the wait, and the Job runs on.
    with: {limited: false}
    fails: [worker-hold, job-ends]
    because: pre-upgrade hooks failed
  - name: deadline
    description: The Job's deadline fails the upgrade early.
