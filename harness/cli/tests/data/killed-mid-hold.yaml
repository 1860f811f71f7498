upgauge: 1
name: killed-mid-hold
description: The controller is killed while an upgrade waits, and its successor counts from zero.
timeScale: 60

steps:
  - apply: {chart: chart, artifact: default/app}
  - apply:
      wait: true
      create:
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: app}
        spec: {interval: 60m, timeout: 60m, chartRef: {kind: ExternalArtifact, name: app}, values: {greeting: hello}}
  - apply:
      patch: HelmRelease/default/app
      merge:
        spec:
          values: {greeting: goodbye}
          healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "false"}]
    as: upgrade
  - wait: {object: ConfigMap/default/app, until: {cel: self.data.greeting == "goodbye"}}
  - soak: 4m
  - apply: {patch: HelmRelease/default/app, merge: {spec: {healthCheckExprs: null}}}
  - fault: {kill: helm-controller}
    as: killed
  - wait: {object: HelmRelease/default/app, until: {Ready: {status: true, message: app.v3}}}

checks:
  - name: before
    hold: {release: default/app, since: upgrade, longest: 3m}
  - name: after
    hold: {release: default/app, since: killed.done, longest: 5m}
