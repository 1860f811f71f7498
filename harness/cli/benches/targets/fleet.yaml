upgauge: 1
name: fleet
description: Releases of one ConfigMap each, in one namespace, all upgraded by one new chart.

flux: {workers: 5}

parameters:
  releases: {default: 1000}
  upgrade: {default: true, description: Without it the benchmark upgrades the cluster that is left.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {chart: chart, artifact: default/next, version: 2.0.0}
  - apply:
      create:
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: "app-${i}"}
        spec: {interval: 10h, chartRef: {kind: ExternalArtifact, name: app}}
    repeat: ${releases}
  - wait: {object: HelmRelease/default/*, count: "${releases}", until: {Ready: true}}
  - apply: {chart: chart, artifact: default/app, version: 2.0.0}
    as: upgrade
    when: {upgrade: true}
  - wait: {object: HelmRelease/default/*, until: {Ready: {status: true, message: app@2.0.0}}}
    when: {upgrade: true}

checks:
  - name: no-long-hold
    hold: {release: default/*, longest: 1m}
  - name: ready
    state: {object: HelmRelease/default/*, eventually: {Ready: true}}
  - name: no-failure
    count: {actions: default/*, outcome: failed, max: 0}
