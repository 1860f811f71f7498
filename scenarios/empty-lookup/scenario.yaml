# yaml-language-server: $schema=../schema.json
upgauge: 1
name: empty-lookup
description: An object that a chart renders from a `lookup` must not stay missing when the target comes late.
timeScale: 60

parameters:
  insist: {default: true, values: [true, false], description: Whether the chart fails on an empty lookup.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  # This version looks up a ConfigMap, which appears only after the first render.
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
  - wait: {object: HelmRelease/default/app, until: {Released: {message: app@1.1.0}}}
  - apply:
      create: {apiVersion: v1, kind: ConfigMap, metadata: {name: authority}, data: {issuer: example}}
    as: target
  - wait: {object: HelmRelease/default/app, until: {Ready: {status: true, message: app@1.1.0}}}

  # An ordinary reconcile renders nothing. A forced one does.
  - apply: {reconcile: HelmRelease/default/app}
  - apply: {reconcile: HelmRelease/default/app, force: true}
    as: forced
  - wait: {object: ConfigMap/default/app-trust, until: {}}

checks:
  - name: rendered
    state:
      object: HelmRelease/default/app
      since: target
      until: forced
      eventually: {cel: 'self.status.inventory.entries.exists(e, e.id == "default_app-trust__ConfigMap")'}
  - name: second-render
    unchanged: {object: ConfigMap/default/app, since: forced, fields: [data.trust]}

cases:
  - name: skips
    description: The chart leaves the object out and succeeds, so nothing renders it again.
    with: {insist: false}
    fails: [rendered, second-render]
    because: from nothing to "app-trust"
  - name: insists
    description: The chart fails while the target is missing, and the retry finds it.
