# yaml-language-server: $schema=schema.json
upgauge: 1
name: NAME
description: An upgrade must not keep a helm-controller worker while its pod starts.
# Times are written as in production. At this scale a minute takes a second.
timeScale: 60

parameters:
  startup: {default: 30s, description: How long the new pod takes to become ready.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  - simulate: {pods: {labels: {app: app}}, readyAfter: "${startup}"}
  - apply: {chart: chart, artifact: default/app, version: 1.1.0}
    as: upgrade
  - wait:
      object: HelmRelease/default/app
      until:
        cel: self.status.history.exists(r, r.chartVersion.startsWith("1.1.0") && r.status in ["deployed", "failed"])

checks:
  - name: worker-hold
    hold: {release: default/app, since: upgrade, longest: 10m}

cases:
  # A control must fail, which shows that the check can.
  - name: slow-pod
    description: The pod takes longer than the release's timeout.
    with: {startup: 1h}
    fails: [worker-hold]
    because: Deployment
  - name: quick-pod
