upgauge: 1
name: quota
description: A control plane rolls under a quota that has plenty of room.
timeScale: 30
needs: [local]

parameters:
  maxUnavailable: {default: 0}

steps:
  - apply: {chart: "builtin:scenarios/quota-rollout/chart", artifact: tenant/workloads}
  - apply: {create: tenant.yaml, wait: true}
  - apply: {patch: HelmRelease/tenant/control-plane, merge: {spec: {values: {version: "2"}}}}
    as: upgrade
  - settle: upgrade

checks:
  - {default: converged, since: upgrade}
