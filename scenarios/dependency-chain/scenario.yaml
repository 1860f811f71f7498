# yaml-language-server: $schema=../schema.json
upgauge: 1
name: dependency-chain
description: A commit must pass through five chained Kustomizations within a minute.
timeScale: 8
flux:
  controllers: [source, kustomize]
  requeueDependency: ${requeue}

parameters:
  requeue: {default: 2s, description: How long a level waits before it looks at its dependency again.}

x-kustomization: &kustomization {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
x-spec: &spec {sourceRef: {kind: GitRepository, name: fleet}, interval: 1h, timeout: 5m, prune: true}

steps:
  - apply: {commit: fleet, write: {settings.yaml: settings-1.yaml}}
  - apply: {create: repository.yaml, wait: true}

  # Each level is added once the one before is ready, so the set-up never waits for a requeue.
  - apply:
      wait: true
      create:
        <<: *kustomization
        metadata: {name: level-1, namespace: default}
        spec: {<<: *spec, nameSuffix: "-1"}
  - apply:
      wait: true
      create:
        <<: *kustomization
        metadata: {name: level-2, namespace: default}
        spec: {<<: *spec, nameSuffix: "-2", dependsOn: [{name: level-1}]}
  - apply:
      wait: true
      create:
        <<: *kustomization
        metadata: {name: level-3, namespace: default}
        spec: {<<: *spec, nameSuffix: "-3", dependsOn: [{name: level-2}]}
  - apply:
      wait: true
      create:
        <<: *kustomization
        metadata: {name: level-4, namespace: default}
        spec: {<<: *spec, nameSuffix: "-4", dependsOn: [{name: level-3}]}
  - apply:
      wait: true
      create:
        <<: *kustomization
        metadata: {name: level-5, namespace: default}
        spec: {<<: *spec, nameSuffix: "-5", dependsOn: [{name: level-4}]}

  - apply: {commit: fleet, write: {settings.yaml: settings-2.yaml}}
    as: commit
  - apply: {reconcile: GitRepository/default/fleet}
  - wait:
      object: Kustomization/default/level-*
      with: {repository: GitRepository/default/fleet}
      count: 5
      until: {Ready: true, cel: self.status.lastAppliedRevision == repository.status.artifact.revision}
    deadline: 5m

moments:
  fetched: {object: GitRepository/default/fleet, since: commit, changes: status.artifact.revision}
  applied: {object: Kustomization/default/level-*, since: commit, changes: status.lastAppliedRevision}

checks:
  - name: rollout
    latency: {from: fetched, to: applied, within: 1m}
  - name: in-order
    state:
      object: ConfigMap/default/settings-5
      with: {before: ConfigMap/default/settings-4}
      since: commit
      always: {cel: self.data.version <= before.data.version}

cases:
  - name: default-requeue
    description: Nothing wakes a level when its dependency is done, so each costs the default 30 s.
    with: {requeue: 30s}
    fails: [rollout]
    because: DependencyNotReady
  - name: short-requeue
    description: The same chain, with `--requeue-dependency=2s`.
