# yaml-language-server: $schema=../schema.json
upgauge: 1
name: climbing-revisions
description: A release that nobody changes must get no new revisions.
timeScale: 60

parameters:
  valuesFrom: {default: [], description: The release's `spec.valuesFrom`.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
  - wait:
      object: HelmRelease/default/app
      until: {Ready: true, cel: 'self.status.history[0].chartVersion.startsWith("1.1.0")'}
    as: upgraded

  # Asking stands in for five intervals, and gives the same count on a slow machine as on a fast one.
  - apply: {reconcile: HelmRelease/default/app}
    repeat: 5
  - soak: 3m

checks:
  - name: no-new-revisions
    count: {revisions: default/app, since: upgraded, max: 0}
  - name: same-values
    unchanged: {object: HelmRelease/default/app, since: upgraded, fields: [status.lastAttemptedConfigDigest]}

cases:
  - name: feeds-itself
    description: The release reads values from a ConfigMap that it renders, so each upgrade causes the next.
    with: {valuesFrom: [{kind: ConfigMap, name: app-generated, optional: true}]}
    fails: [no-new-revisions, same-values]
    because: lastAttemptedConfigDigest
  - name: settles
    description: The chart renders differently each time, but its version and values stay the same.
