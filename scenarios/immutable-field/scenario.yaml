# yaml-language-server: $schema=../schema.json
upgauge: 1
name: immutable-field
description: A new chart must not change a field that the API server keeps fixed.
timeScale: 60

parameters:
  to: {default: 1.1.1, values: [1.1.0, 1.1.1], description: The chart version to upgrade to.}

steps:
  - apply: {chart: chart, artifact: default/app, version: 1.0.0}
  - apply: {create: release.yaml, wait: true}

  - simulate: {pods: {labels: {component: web}}, readyAfter: 2m}
  - apply: {chart: chart, artifact: default/app, version: "${to}"}
    as: upgrade
  - wait: {object: HelmRelease/default/app, until: {Released: {message: "app@${to}"}}}

checks:
  - name: upgraded
    state:
      object: HelmRelease/default/app
      since: upgrade
      eventually: {Ready: {status: true, message: "app@${to}"}}
  # Deleting the Deployment would also get a new selector through, at the price of an outage.
  - name: same-deployment
    unchanged: {object: Deployment/default/app, since: upgrade, fields: [spec.selector]}

cases:
  - name: new-selector
    description: The chart adds a label to the Deployment's selector. A fresh install of it would work.
    with: {to: 1.1.0}
    fails: [upgraded]
    because: field is immutable
  - name: same-selector
    description: The chart adds the label to the pods alone.
