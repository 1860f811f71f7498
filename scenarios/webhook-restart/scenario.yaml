# yaml-language-server: $schema=../schema.json
upgauge: 1
name: webhook-restart
description: A chart that restarts its webhook must not fail on the resource that the webhook guards.
timeScale: 60
needs: [local]

parameters:
  strategy: {default: RollingUpdate, values: [RollingUpdate, Recreate], description: How the webhook's pod is replaced.}

x-new-pods: &new-pods {labels: {app: webhook, version: 1.1.0}}

steps:
  - simulate: {webhook: default/webhook}
  - simulate: {jobs: default/migrate, outcome: succeed, after: 1m}
  - apply: {chart: chart, artifact: default/policy, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  # The new pod takes as long to start as the first attempt takes to end.
  - simulate: {pods: *new-pods, readyAfter: 10h}
  - apply: {chart: chart, artifact: default/policy, version: 1.1.0}
    as: upgrade
  - wait: {object: HelmRelease/default/policy, until: {Released: {message: policy@1.1.0}}}
  - simulate: {pods: *new-pods, existing: true, readyAfter: 1s}
  - wait: {object: HelmRelease/default/policy, until: {Ready: {status: true, message: policy@1.1.0}}}

checks:
  - name: no-failed-attempt
    count: {actions: default/policy, since: upgrade, outcome: failed, max: 0}
  # This is all that a test of the end state would see, and it passes in both cases.
  - name: rules-applied
    state: {object: ConfigMap/default/rules, eventually: {cel: self.data.version == "1.1.0"}}

cases:
  - name: recreate
    description: No pod serves the webhook for a while. One attempt fails, and the next hides that.
    with: {strategy: Recreate}
    fails: [no-failed-attempt]
    because: failed calling webhook
  - name: rolling
    description: The old pod serves the webhook until the new one is ready.
