upgauge: 1
name: mixed
description: The chart's tag moves a little before the values do, which is enough while its server is quick.
timeScale: 60
flux: {controllers: [source, kustomize]}

steps:
  - apply: {commit: chart, write: {web: "builtin:scenarios/one-commit/charts/v1"}, tag: v1.0.0}
  - apply: {commit: chart, write: {web: "builtin:scenarios/one-commit/charts/v2"}, tag: v2.0.0}
  - apply: {commit: fleet, write: {release.yaml: "builtin:scenarios/one-commit/fleet/release-v1.yaml"}}
  - apply: {commit: sources, write: {source.yaml: "builtin:scenarios/one-commit/fleet/source-v1.yaml"}}
  - apply: ["builtin:scenarios/one-commit/sync-fleet.yaml", "builtin:scenarios/one-commit/sync-sources.yaml"]
  - wait: {object: HelmRelease/shop/web, until: {Ready: true}}

  - apply: {commit: sources, write: {source.yaml: "builtin:scenarios/one-commit/fleet/source-v2.yaml"}}
    as: upgrade
  - apply: {reconcile: GitRepository/flux-system/sources}
  - soak: 5m
  - apply: {commit: fleet, write: {release.yaml: "builtin:scenarios/one-commit/fleet/release-v2.yaml"}}
  - apply: {reconcile: GitRepository/flux-system/fleet}
  - wait:
      object: ConfigMap/shop/web
      until: {cel: self.data.chart == "2.0.0" && self.data.values.contains("database")}

checks:
  - name: database-kept
    unchanged: {object: ConfigMap/shop/web, since: upgrade, fields: [data.database]}
