# yaml-language-server: $schema=../schema.json
upgauge: 1
name: one-commit
description: A change to both a release's values and its chart's tag must not put the new values on the old chart.
timeScale: 60

flux:
  controllers: [source, kustomize]

# Version 1 of the chart reads `dbHost`. Version 2 reads `database.host`, and falls back on the old key.
parameters:
  remedy: {default: none, values: [none, source-first, suspend, compatible]}
  upgrades: {default: 2, description: How many upgrades the change takes.}

steps:
  - apply: {commit: chart, write: {web: charts/v1}, tag: v1.0.0}
  - apply: {commit: chart, write: {web: charts/v2}, tag: v2.0.0}
  - apply: {commit: fleet, write: {release.yaml: fleet/release-v1.yaml, source.yaml: fleet/source-v1.yaml}}
    unless: {remedy: source-first}
  - apply: {commit: fleet, write: {release.yaml: fleet/release-v1.yaml}}
    when: {remedy: source-first}
  - apply: {commit: sources, write: {source.yaml: fleet/source-v1.yaml}}
    when: {remedy: source-first}
  - apply: sync-fleet.yaml
  - apply: sync-sources.yaml
    when: {remedy: source-first}
  - wait: {object: HelmRelease/shop/web, until: {Ready: true}}

  # The values reach helm-controller first even from a quick source. A slow one leaves no doubt.
  - fault: {git: chart, delay: 1m}
    as: change

  - apply: {commit: fleet, write: {release.yaml: fleet/release-v2.yaml, source.yaml: fleet/source-v2.yaml}}
    when: {remedy: none}
  - apply: {commit: fleet, write: {release.yaml: fleet/release-compatible.yaml, source.yaml: fleet/source-v2.yaml}}
    when: {remedy: compatible}
  - apply: {commit: fleet, write: {release.yaml: fleet/release-suspended.yaml, source.yaml: fleet/source-v2.yaml}}
    when: {remedy: suspend}
  - apply: {commit: sources, write: {source.yaml: fleet/source-v2.yaml}}
    when: {remedy: source-first}
  - apply: {reconcile: GitRepository/flux-system/*}

  # Two remedies take a second commit, once the new chart is there.
  - wait: {object: HelmChart/shop/shop-web, until: {Ready: true, cel: self.status.artifact.revision == "2.0.0"}}
    when: {remedy: suspend}
  - wait: {object: HelmRelease/shop/web, until: {Ready: true, cel: 'self.status.history[0].chartVersion == "2.0.0"'}}
    when: {remedy: source-first}
  - apply: {commit: fleet, write: {release.yaml: fleet/release-v2.yaml}}
    when: {remedy: [suspend, source-first]}
  - apply: {reconcile: GitRepository/flux-system/fleet}
    when: {remedy: [suspend, source-first]}

  - title: wait until the release has its last spec and the new chart
    wait:
      object: HelmRelease/shop/web
      until:
        Ready: true
        cel: >-
          self.status.observedGeneration == ("${remedy}" == "suspend" ? 3 : 2)
          && self.status.history[0].chartVersion == "2.0.0"

checks:
  - name: database-kept
    unchanged: {object: ConfigMap/shop/web, since: change, fields: [data.database]}
  - name: values-wait-for-chart
    state:
      object: ConfigMap/shop/web
      never: {cel: self.data.chart == "1.0.0" && self.data.values.contains("database")}
    unless: {remedy: compatible}
  - name: both-arrive
    state:
      object: ConfigMap/shop/web
      eventually: {cel: self.data.chart == "2.0.0" && self.data.values.contains("database")}
  - name: upgrades
    count: {actions: shop/web, since: change, action: upgrade, exactly: "${upgrades}"}
  - name: revisions
    count: {revisions: shop/web, since: change, exactly: "${upgrades}"}

cases:
  - name: together
    description: One commit gives two upgrades. In the first, the old chart misses its key and takes its default.
    fails: [database-kept, values-wait-for-chart]
    because: from "db.shop" to "localhost"
  - name: source-first
    description: The source is in a repository of its own, and moves before the values do.
    with: {remedy: source-first}
  - name: suspend
    description: The commit also suspends the release, and the next one resumes it.
    with: {remedy: suspend, upgrades: 1}
  - name: compatible
    description: There are still two upgrades, but either chart works with either set of values.
    with: {remedy: compatible}
