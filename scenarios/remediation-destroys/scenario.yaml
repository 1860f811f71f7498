# yaml-language-server: $schema=../schema.json
upgauge: 1
name: remediation-destroys
description: A pod that starts more slowly than the timeout must not cost the release its data.
timeScale: 60

parameters:
  onFailure:
    description: The release's `spec.upgrade`.
    default: {strategy: {name: RetryOnFailure, retryInterval: 30s}}

steps:
  - apply: {chart: chart, artifact: default/db, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  - simulate: {pods: {labels: {app: db}}, readyAfter: 14m}
  - apply: {chart: chart, artifact: default/db, version: 1.1.0}
    as: upgrade
  # Both cases end Ready on the new version.
  - wait: {object: HelmRelease/default/db, until: {Ready: {status: true, message: db@1.1.0}}}

checks:
  - name: claim-survives
    unchanged: {object: PersistentVolumeClaim/default/db, since: upgrade, fields: [spec.volumeName]}
  - name: no-uninstall
    count: {actions: default/db, since: upgrade, action: [uninstall, install], max: 0}
  - name: slower-than-timeout
    count: {actions: default/db, since: upgrade, action: upgrade, outcome: timeout, exactly: 1}

cases:
  - name: uninstall
    description: Remediation uninstalls the release, and the install after it gets an empty volume.
    with: {onFailure: {remediation: {strategy: uninstall, retries: 1}}}
    fails: [claim-survives, no-uninstall]
    because: "uninstall succeeded: 1"
  - name: retry-in-place
    description: The second attempt finds the same pod, which has had time to start.
