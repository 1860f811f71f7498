upgauge: 1
name: small
description: One release, whose values come from a Secret, and which is left alone for a while.
timeScale: 60

parameters:
  soak: {default: 1m}
  greeting: {default: hello}
  pause: {default: never}
  again: {default: false}

steps:
  - apply: {chart: chart, artifact: default/app}
  - apply:
      wait: true
      create:
        - apiVersion: v1
          kind: Secret
          metadata: {name: app}
          stringData: {values.yaml: "password: correct-horse-battery"}
        - apiVersion: helm.toolkit.fluxcd.io/v2
          kind: HelmRelease
          metadata: {name: app}
          spec:
            interval: 60m
            timeout: 10m
            chartRef: {kind: ExternalArtifact, name: app}
            valuesFrom: [{kind: Secret, name: app}]
            values: {greeting: "${greeting}"}
  - fault: {pause: helm-controller}
    when: {pause: controller}
  - soak: ${soak}
    title: soak
  - fault: undo
  - apply: {reconcile: HelmRelease/default/app}
    when: {again: true}

checks:
  - name: quick
    hold: {release: default/app, longest: 5m}
  - name: polite
    state: {object: ConfigMap/default/app, eventually: {cel: self.data.greeting == "hello"}}
