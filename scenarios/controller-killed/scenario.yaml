# yaml-language-server: $schema=../schema.json
upgauge: 1
name: controller-killed
description: A helm-controller that dies during an upgrade must not leave the release locked.
timeScale: 60

parameters:
  suspended: {default: false, values: [true, false], description: Whether the release is suspended before the kill.}

x-new-pods: &new-pods {labels: {app: app, version: 1.1.0}}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  # The new pod stays unready, so the kill is sure to fall within Helm's wait.
  - simulate: {pods: *new-pods, readyAfter: 10h}
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
  - wait: {object: {<<: *new-pods, kind: Pod}, until: {Ready: false}}
  - apply: {patch: HelmRelease/default/app, merge: {spec: {suspend: true}}}
    when: {suspended: true}
  - fault: {kill: helm-controller}
    as: killed

  - wait: {object: Secret/default/sh.helm.release.v1.app.v3, until: {}}
    when: {suspended: false}
  # A replacement that does start lets the second attempt succeed.
  - simulate: {pods: *new-pods, readyAfter: 2m}
  - apply: {delete: {<<: *new-pods, kind: Pod}}
  - wait: {object: HelmRelease/default/app, until: {Ready: {status: true, message: app@1.1.0}}}
    when: {suspended: false}
  # This is longer than the other case takes to recover.
  - soak: 12m
    when: {suspended: true}

checks:
  - name: lock-released
    state:
      object: {kind: Secret, namespace: default, labels: {owner: helm, name: app}}
      since: killed
      eventually: {cel: '!self.metadata.labels.status.startsWith("pending")'}
  - name: upgraded
    state:
      object: HelmRelease/default/app
      since: killed
      eventually: {Ready: {status: true, message: app@1.1.0}}
  - name: upgrade-was-cut-short
    count: {actions: default/app, action: upgrade, outcome: interrupted, exactly: 1}

cases:
  - name: suspended
    description: The next controller leaves a suspended release alone, so Helm's lock stays.
    with: {suspended: true}
    fails: [lock-released, upgraded]
    because: sh.helm.release.v1.app.v2
  - name: recovers
    description: The next controller unlocks the release and upgrades it again.
