# yaml-language-server: $schema=../schema.json
upgauge: 1
name: parent-waits
description: An umbrella release must not wait for releases that depend on it.
timeScale: 60

parameters:
  disableWait: {default: true, values: [true, false], description: Whether the parent's upgrade skips Helm's wait.}

steps:
  - apply: {chart: child, artifact: default/child, version: 1.0.0}
  - apply: {chart: parent, artifact: default/platform, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  # This version adds two releases whose `dependsOn` names their parent.
  - apply: {chart: parent, artifact: default/platform, version: 1.1.0}
    as: upgrade
  - wait: {object: HelmRelease/default/platform, until: {Released: {message: platform@1.1.0}}}
  - wait: {object: HelmRelease/default/child-*, count: 2, until: {Ready: true}}
    when: {disableWait: true}
  - soak: 2m

checks:
  - name: worker-hold
    hold: {release: default/platform, since: upgrade, longest: 8m}
  - name: children-ready
    state: {object: HelmRelease/default/child-*, since: upgrade, eventually: {Ready: true}}

cases:
  - name: deadlock
    description: Parent and children wait for each other until the parent times out.
    with: {disableWait: false}
    fails: [worker-hold, children-ready]
    because: dependency 'default/platform' is not ready
  - name: no-wait
    description: The parent is Ready once it has applied its children, which then install.
